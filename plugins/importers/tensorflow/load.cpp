#include "load.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "interface.hpp"
#include "side_effects.hpp"
#include "tensor_array_writes.hpp"
#include "v1_control_flow.hpp"
#include "variables.hpp"

namespace opdock::tensorflow_import {
namespace {

using NameSet = std::set<std::string>;

std::string listed(const NameSet& names, const char* separator) {
  std::string text;
  for (const std::string& name : names) {
    text += text.empty() ? name : separator + name;
  }
  return text;
}

/// With no tags given: the only MetaGraph, or else the one tagged "serve".
const proto::MetaGraph& choose_meta_graph(const proto::SavedModel& model, const std::string& tags) {
  if (tags.empty() && model.meta_graphs_size() == 1) {
    return model.meta_graphs(0);
  }
  NameSet wanted;
  std::istringstream words(tags.empty() ? "serve" : tags);
  for (std::string word; std::getline(words, word, ',');) {
    wanted.insert(word);
  }
  NameSet known;
  for (const proto::MetaGraph& meta : model.meta_graphs()) {
    const NameSet own(meta.meta_info_def().tags().begin(), meta.meta_info_def().tags().end());
    if (own == wanted) {
      return meta;
    }
    known.insert("'" + listed(own, ",") + "'");
  }
  fail("no graph has the tags '", listed(wanted, ","), "'; the tags are ", listed(known, ", "));
}

/// With no name given: "serving_default", or else the only one. Null if there is none at all.
const proto::Signature* choose_signature(const proto::MetaGraph& meta, std::string name) {
  NameSet known;
  for (const proto::MetaGraph::NamedSignature& signature : meta.signature_def()) {
    if (!signature.key().starts_with("__saved_model_")) {
      known.insert(signature.key());
    }
  }
  if (name.empty() && known.empty()) {
    return nullptr;
  }
  if (name.empty()) {
    name = known.size() == 1 ? *known.begin() : "serving_default";
  }
  require(known.contains(name), "there is no signature '", name, "'; ",
          known.empty() ? "the model has none" : "the signatures are " + listed(known, ", "));
  return &std::ranges::find(meta.signature_def(), name, &proto::MetaGraph::NamedSignature::key)
              ->value();
}

RestoreSource restore_source(const ModelFile& file, const proto::MetaGraph& meta, bool verify) {
  const std::string& restore_op = meta.saver_def().restore_op_name();
  const std::string prefix = restore_op.empty() ? "" : checkpoint_prefix(file);
  return {prefix.empty() ? "" : restore_op, {&file.source(), prefix, verify}};
}

void hide_all_but(FlatGraph& graph, const NodeIndices& needed) {
  for (FlatNode& node : graph.nodes) {
    node.is_hidden = true;
  }
  for (const std::size_t index : needed) {
    graph.nodes[index].is_hidden = false;
  }
}

}  // namespace

void load_model(const importing::ModelSource& model, const PropertyReader& options, Graph graph) {
  const ModelFile file(model);
  const proto::MetaGraph& meta =
      choose_meta_graph(file.model(), options.property<std::string>("tags"));
  const proto::Signature* signature =
      choose_signature(meta, options.property<std::string>("signature"));

  Flattener flattener(meta, options.property<bool>("check_assertions"));
  FlatGraph& flat = flattener.graph();
  const Interface interface = signature != nullptr
                                  ? signature_interface(flattener, *signature)
                                  : graph_interface(flat, meta.graph_def().versions().producer());
  if (signature != nullptr) {
    std::ranges::transform(interface.outputs, std::back_inserter(flat.results), &Endpoint::port);
  }
  const NodeIndices needed =
      flattener.expand(signature != nullptr ? nodes_of(flat.results) : visible_nodes(flat));

  TensorReader tensors(file, graph);
  const RestoreSource source = restore_source(file, meta, options.property<bool>("verify_weights"));
  restore_variables(flattener, needed, source, tensors, graph);
  hide_all_but(flat, needed);
  order_tensor_array_writes(flat, flattener.expansion());
  functionalize_control_flow(flat, {flattener.expansion()});
  refuse_side_effects(flat, flattener.expansion());
  write_model(flat, interface, tensors, graph);
}

}  // namespace opdock::tensorflow_import
