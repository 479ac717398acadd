#include "saved_gradients.hpp"

#include <algorithm>
#include <opdock/error.hpp>

namespace opdock::tensorflow_import {

SavedGradients::SavedGradients(const proto::MetaGraph& meta) : meta_(meta) {
  for (const auto& gradient : meta.graph_def().library().registered_gradients()) {
    functions_[gradient.registered_op_type()] = gradient.gradient_func();
  }
}

const proto::ObjectGraph& SavedGradients::objects() {
  if (!objects_ && !objects_.emplace().ParseFromString(meta_.packed_object_graph())) {
    objects_->Clear();
  }
  return *objects_;
}

SavedGradient SavedGradients::find(std::string_view name, std::string_view owner) {
  const auto function = functions_.find(name);
  require(function != functions_.end(), "the file does not hold it");
  const auto& entries = objects().concrete_functions();
  const auto entry = std::ranges::find(entries, function->second, &proto::ObjectGraph::Entry::key);
  require(entry != entries.end(), "the file does not say what its function reads");

  SavedGradient gradient{function->second, {}, {}};
  for (const std::int32_t id : entry->value().bound_inputs()) {
    require(id >= 0 && id < objects().nodes_size() &&
                objects().nodes(id).captured_tensor().concrete_function() == owner,
            "it reads a variable or a tensor from outside its function");
    gradient.captures.push_back(objects().nodes(id).captured_tensor().name());
  }
  const auto& results = entry->value().output_signature().list_value().values();
  require(!results.empty(), "the file does not say what its function gives");
  for (int input = 0; input < results.size(); ++input) {
    if (!results[input].has_none_value()) {
      gradient.targets.push_back(input);
    }
  }
  return gradient;
}

}  // namespace opdock::tensorflow_import
