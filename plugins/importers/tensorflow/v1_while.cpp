// A loop is the nodes of one frame. Each of its states has this form:
//   Enter -> Merge -> Switch on the LoopCond -> output 1 -> body -> NextIteration -> Merge
//                                            -> output 0 -> Exit
#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "v1_control_flow.hpp"

namespace opdock::tensorflow_import {
namespace {

struct LoopFrame {
  FlatNode loop{.op = "While"};
  std::optional<Port> condition;
  Ports next_states;
  /// Each Exit, and the position of its state.
  std::vector<std::pair<std::size_t, std::size_t>> exits;
};

/// Where a node runs: how many frames are around it, and the outermost of them.
struct FrameContext {
  std::size_t depth = 0;
  LoopFrame* frame = nullptr;
};

class LoopFinder {
 public:
  explicit LoopFinder(FlatGraph& graph)
      : graph_(graph), sources_(graph), contexts_(graph.nodes.size()) {}

  /// Hides the nodes inside loops, and rewrites the states of the outermost ones as arguments.
  std::map<std::string, LoopFrame> find() {
    const NodeIndices order = sort_topologically(graph_, visible_nodes(graph_));
    for (const std::size_t index : order) {
      assign_context(index);
    }
    for (const std::size_t index : order) {
      if (contexts_[index].depth == 1 && graph_.nodes[index].op == "Enter") {
        graph_.nodes[index].op = "Identity";
      }
    }
    return std::move(frames_);
  }

 private:
  void assign_context(std::size_t index) {
    FlatNode& node = graph_.nodes[index];
    FrameContext& context = contexts_[index];
    for (const std::size_t earlier : predecessors(node)) {
      context = contexts_[earlier].depth > context.depth ? contexts_[earlier] : context;
    }
    if (!node.refusal.empty()) {
      node.is_hidden = context.depth > 0;
      return;
    }
    if (node.op == "Enter" && ++context.depth == 1) {
      context.frame = &frames_[frame_name(node)];
    } else if (node.op == "Exit" && context.depth > 0) {
      if (--context.depth == 0) {
        add_exit(index, *context.frame);
      }
    } else if (context.depth == 1 && node.op == "Merge") {
      add_state(node, *context.frame);
    } else if (context.depth == 1 && node.op == "Switch") {
      add_test(index, *context.frame);
    }
    node.is_hidden = context.depth > 0;
  }

  /// Each call of a function has frames of its own, under the same names.
  static std::string frame_name(const FlatNode& enter) {
    return enter.name.substr(0, enter.call_prefix) +
           attribute_of(enter.attributes, "frame_name").s();
  }

  void add_state(FlatNode& merge, LoopFrame& frame) {
    const auto input_from = [&](std::string_view op) {
      return std::ranges::find_if(merge.inputs,
                                  [&](Port port) { return graph_.nodes[port.node].op == op; });
    };
    const auto next = input_from("NextIteration");
    const auto first = input_from("Enter");
    if (next == merge.inputs.end()) {
      return;
    }
    require(merge.inputs.size() == 2 && first != merge.inputs.end(), describe(merge),
            " closes a loop, so it must join one Enter and one NextIteration");
    const FlatNode& enter = graph_.nodes[first->node];
    require(!enter.inputs.empty() && entered_.insert(first->node).second, describe(enter),
            " must begin one state of its loop");
    frame.loop.name = frame_name(enter);
    frame.loop.inputs.push_back(enter.inputs[0]);
    frame.loop.controls.insert(frame.loop.controls.end(), enter.controls.begin(),
                               enter.controls.end());
    const std::size_t position = frame.next_states.size();
    frame.next_states.push_back(*next);
    merge = {.name = merge.name, .op = "_Arg", .argument = position};
  }

  void add_test(std::size_t index, LoopFrame& frame) {
    FlatNode& test = graph_.nodes[index];
    const Port state = test.inputs[0];
    if (graph_.nodes[test.inputs[1].node].op != "LoopCond") {
      return;
    }
    require(frame.condition.value_or(test.inputs[1]) == test.inputs[1], describe(test),
            " tests a second LoopCond of its loop");
    frame.condition = test.inputs[1];
    if (const FlatNode& source = sources_.node_of(state); source.op == "_Arg") {
      tested_states_[index] = source.argument;
    }
    test.forward({state, state});
  }

  void add_exit(std::size_t index, LoopFrame& frame) {
    FlatNode& exit = graph_.nodes[index];
    const auto state = tested_states_.find(exit.inputs[0].node);
    if (state == tested_states_.end() || exit.inputs[0].index != 0) {
      exit.refuse(ErrorCode::invalid_model,
                  "an Exit must read output 0 of the Switch of one of its loop's states");
    } else {
      frame.exits.emplace_back(index, state->second);
    }
  }

  FlatGraph& graph_;
  ProducerFinder sources_;
  std::vector<FrameContext> contexts_;
  std::map<std::string, LoopFrame> frames_;
  std::unordered_set<std::size_t> entered_;
  std::unordered_map<std::size_t, std::size_t> tested_states_;
};

}  // namespace

void functionalize_loops(FlatGraph& graph, Nesting nesting) {
  for (auto& [name, frame] : LoopFinder(graph).find()) {
    if (frame.exits.empty()) {
      continue;
    }
    require(frame.condition && !frame.next_states.empty(), "loop '", name,
            "' has no condition or no state");
    for (const Port next : frame.next_states) {
      graph.nodes[next.node].op = "Identity";
    }
    frame.loop.output_count = frame.next_states.size();
    SubgraphExtractor extractor(graph, frame.loop, nesting);
    extractor.extract({*frame.condition});
    extractor.extract(frame.next_states);
    const std::size_t loop = graph.add(std::move(frame.loop));
    for (const auto& [exit, state] : frame.exits) {
      graph.nodes[exit].forward({{loop, state}});
      graph.nodes[exit].controls.clear();
    }
  }
}

}  // namespace opdock::tensorflow_import
