// The entry points of a MetaGraph.
#pragma once

#include <map>
#include <opdock/importing/protobuf_parsing.hpp>
#include <optional>
#include <set>
#include <string>

#include "flatten.hpp"
#include "interface.hpp"

namespace opdock::tensorflow_import {

class Signatures {
 public:
  explicit Signatures(const proto::MetaGraph& meta);

  /// Without those that only TensorFlow's loader runs.
  const std::map<std::string, const proto::Signature*>& by_name() const { return by_name_; }
  /// `wanted`, or else the only one, or "serving_default". Fails if `wanted` is not among them.
  std::optional<std::string> choose(const std::string& wanted) const;
  /// Its inputs and what it runs, in the flattener's graph.
  Interface interface_of(const std::string& name, Flattener& flattener);

 private:
  std::string function_of(const std::string& name);

  const proto::MetaGraph& meta_;
  std::map<std::string, const proto::Signature*> by_name_;
  std::set<std::string> keys_;
  /// The name of the function of each signature, once one has been asked for.
  std::optional<std::map<std::string, std::string>> functions_;
};

}  // namespace opdock::tensorflow_import
