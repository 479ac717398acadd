#include "saved_gradients.hpp"

#include <opdock/error.hpp>
#include <utility>

namespace opdock::tensorflow_import {

SavedGradients::SavedGradients(const proto::MetaGraph& meta) : meta_(meta) {
  for (const auto& gradient : meta.graph_def().library().registered_gradients()) {
    functions_[gradient.registered_op_type()] = gradient.gradient_func();
  }
}

void SavedGradients::read_objects() {
  if (std::exchange(has_read_objects_, true)) {
    return;
  }
  importing::merge_message(*objects_, meta_.packed_object_graph());
  for (const proto::ObjectGraph::Entry& entry : objects_->concrete_functions()) {
    saved_.emplace(entry.key(), &entry.value());
  }
}

SavedGradient SavedGradients::find(std::string_view name, std::string_view owner,
                                   importing::ExpansionBudget& expansion) {
  const auto function = functions_.find(name);
  require(function != functions_.end(), "the file does not hold it");
  read_objects();
  const auto entry = saved_.find(function->second);
  require(entry != saved_.end(), "the file does not say what its function reads");
  const proto::ObjectGraph::ConcreteFunction& saved = *entry->second;
  const auto& results = saved.output_signature().list_value().values();
  expansion.charge(
      {.entries = static_cast<std::uint64_t>(saved.bound_inputs_size()) + results.size()});

  SavedGradient gradient{function->second, {}, {}};
  for (const std::int32_t id : saved.bound_inputs()) {
    require(id >= 0 && id < objects_->nodes_size() &&
                objects_->nodes(id).captured_tensor().concrete_function() == owner,
            "it reads a variable or a tensor from outside its function");
    gradient.captures.push_back(objects_->nodes(id).captured_tensor().name());
  }
  require(!results.empty(), "the file does not say what its function gives");
  for (int input = 0; input < results.size(); ++input) {
    if (!results[input].has_none_value()) {
      gradient.targets.push_back(input);
    }
  }
  return gradient;
}

}  // namespace opdock::tensorflow_import
