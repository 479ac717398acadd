// A loop is the nodes of one frame. Each of its states has this form:
//   Enter -> Merge -> Switch on the LoopCond -> output 1 -> body -> NextIteration -> Merge
//                                            -> output 0 -> Exit
#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "dataflow.hpp"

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
struct FramePlace {
  std::size_t depth = 0;
  LoopFrame* frame = nullptr;
};

class LoopFinder {
 public:
  explicit LoopFinder(FlatGraph& graph)
      : graph_(graph), sources_(graph), places_(graph.nodes.size()) {}

  /// Hides the nodes inside loops, and rewrites the states of the outermost ones as arguments.
  std::map<std::string, LoopFrame> find() {
    const NodeIndices order = in_order(graph_, visible_nodes(graph_));
    for (const std::size_t index : order) {
      place(index);
    }
    for (const std::size_t index : order) {
      if (places_[index].depth == 1 && graph_.nodes[index].op == "Enter") {
        graph_.nodes[index].op = "Identity";
      }
    }
    return std::move(frames_);
  }

 private:
  void place(std::size_t index) {
    FlatNode& node = graph_.nodes[index];
    FramePlace& place = places_[index];
    for (const std::size_t earlier : predecessors(node)) {
      place = places_[earlier].depth > place.depth ? places_[earlier] : place;
    }
    if (!node.refusal.empty()) {
      node.is_hidden = place.depth > 0;
      return;
    }
    if (node.op == "Enter" && ++place.depth == 1) {
      place.frame = &frames_[frame_name(node)];
    } else if (node.op == "Exit" && place.depth > 0) {
      if (--place.depth == 0) {
        add_exit(index, *place.frame);
      }
    } else if (place.depth == 1 && node.op == "Merge") {
      add_state(node, *place.frame);
    } else if (place.depth == 1 && node.op == "Switch") {
      add_test(index, *place.frame);
    }
    node.is_hidden = place.depth > 0;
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
      exit.refuse("an Exit must read output 0 of the Switch of one of its loop's states");
    } else {
      frame.exits.emplace_back(index, state->second);
    }
  }

  FlatGraph& graph_;
  Sources sources_;
  std::vector<FramePlace> places_;
  std::map<std::string, LoopFrame> frames_;
  std::unordered_set<std::size_t> entered_;
  std::unordered_map<std::size_t, std::size_t> tested_states_;
};

}  // namespace

void structure_loops(FlatGraph& graph, Nesting nesting) {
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
    SubgraphCutter cutter(graph, frame.loop, nesting);
    cutter.cut({*frame.condition});
    cutter.cut(frame.next_states);
    const std::size_t loop = graph.add(std::move(frame.loop));
    for (const auto& [exit, state] : frame.exits) {
      graph.nodes[exit].forward({{loop, state}});
      graph.nodes[exit].controls.clear();
    }
  }
}

}  // namespace opdock::tensorflow_import
