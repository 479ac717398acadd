// The functions that a SavedModel keeps for tf.custom_gradient.
#pragma once

#include <cstdint>
#include <opdock/importing/expansion_budget.hpp>
#include <opdock/importing/protobuf_parsing.hpp>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tensorflow_files.pb.h"

namespace opdock::tensorflow_import {

/// The function takes the gradient of each output of an IdentityN, and then the captures.
struct SavedGradient {
  std::string_view function;
  /// Tensors beside the IdentityN, as "node:0" or "argument:0".
  std::vector<std::string_view> captures;
  /// For each result, the input whose gradient it is.
  std::vector<std::int64_t> targets;
};

class SavedGradients {
 public:
  explicit SavedGradients(const proto::MetaGraph& meta);

  /// The gradient that a node of the function `owner` names. Fails with the reason if the file
  /// lacks what it takes to compute it.
  SavedGradient find(std::string_view name, std::string_view owner,
                     importing::ExpansionBudget& expansion);

 private:
  void read_objects();

  const proto::MetaGraph& meta_;
  std::unordered_map<std::string_view, std::string_view> functions_;
  bool has_read_objects_ = false;
  importing::ArenaMessage<proto::ObjectGraph> objects_;
  std::unordered_map<std::string_view, const proto::ObjectGraph::ConcreteFunction*> saved_;
};

}  // namespace opdock::tensorflow_import
