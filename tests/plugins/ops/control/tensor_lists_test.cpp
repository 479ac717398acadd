// The shapes of items that were never set, and what TensorFlow's lists and arrays refuse.
#include <functional>

#include "support/single_op.hpp"

namespace opdock::test {
namespace {

/// Adds TensorFlow's ops on lists of floats.
struct Lists {
  Values add(const char* name, const Values& inputs, const Properties& attributes = {},
             std::size_t count = 1) const {
    return graph.add_foreign({"tensorflow", "", name, 0, name}, inputs, attributes, count);
  }
  Value typed(const char* name, const Values& inputs, Properties attributes = {}) const {
    attributes.push_back({"element_dtype", tensorflow_float});
    return add(name, inputs, attributes).front();
  }
  Value number(std::int32_t value) const { return graph.constant(Tensor::of(value)); }
  Value row() const { return graph.constant(floats({1, 2}, {1, 2})); }
  /// A list of two, of any shape, whose first item is set.
  Value half_set() const {
    const Value list = typed("TensorListReserve", {number(-1), number(2)});
    return typed("TensorListSetItem", {list, number(0), row()});
  }
  /// The flow of such an array.
  Value half_written(bool identical_shapes) const {
    const Properties attributes{{"dtype", tensorflow_float},
                                {"identical_element_shapes", identical_shapes}};
    return written(add("TensorArrayV3", {number(2)}, attributes, 2).back());
  }
  Value written(Value flow) const {
    return add("TensorArrayWriteV3", {flow, number(0), row(), flow}).front();
  }
  Value read(Value flow, std::int32_t index) const {
    return add("TensorArrayReadV3", {flow, number(index), flow}, {{"dtype", tensorflow_float}})[0];
  }

  Graph graph;
};

Tensor result_of(const std::function<Value(const Lists&)>& body) {
  const auto build = [&](Graph graph) { graph.add_output("y", body(Lists{graph})); };
  return tuned_runtime().build(build).run({}).at("y");
}

std::string refusal_of(const std::function<Value(const Lists&)>& body) {
  return error_of([&] { result_of(body); });
}

TEST(TensorFlowLists, AnUnsetItemTakesTheShapeOfTheOthers) {
  EXPECT_TRUE(matches(result_of([](const Lists& l) {
                        return l.typed("TensorListGetItem",
                                       {l.half_set(), l.number(1), l.number(-1)});
                      }),
                      floats({1, 2}, {0, 0})));
  EXPECT_TRUE(matches(result_of([](const Lists& l) { return l.read(l.half_written(true), 1); }),
                      floats({1, 2}, {0, 0})));
  EXPECT_THAT(refusal_of([](const Lists& l) { return l.read(l.half_written(false), 1); }),
              testing::HasSubstr("never set"));
}

TEST(TensorFlowLists, ConcatTakesTheSizesThatItIsGiven) {
  EXPECT_TRUE(matches(result_of([](const Lists& l) {
                        return l.typed("TensorListConcatV2",
                                       {l.half_set(), l.number(-1), l.graph.integers({1, 2})});
                      }),
                      floats({3, 2}, {1, 2, 0, 0, 0, 0})));
  EXPECT_TRUE(matches(result_of([](const Lists& l) {
                        const Value list = l.typed("EmptyTensorList", {l.number(-1), l.number(-1)});
                        return l.typed("TensorListConcat", {list},
                                       {{"element_shape", Shape{-1, 3}}});
                      }),
                      floats({0, 3}, {})));
}

TEST(TensorFlowLists, RefuseWhatTheyWereDeclaredNotToHold) {
  EXPECT_THAT(refusal_of([](const Lists& l) {
                const Value list = l.typed("EmptyTensorList", {l.number(-1), l.number(0)});
                return l.add("TensorListLength",
                             {l.typed("TensorListPushBack", {list, l.row()})})[0];
              }),
              testing::HasSubstr("at most 0 items"));
  EXPECT_THAT(refusal_of([](const Lists& l) {
                return l.typed("TensorListStack", {l.half_set(), l.number(-1)},
                               {{"num_elements", 3}});
              }),
              testing::HasSubstr("expected a list of 3 items"));
  EXPECT_THAT(refusal_of([](const Lists& l) { return l.read(l.written(l.half_written(true)), 0); }),
              testing::HasSubstr("set already"));
}

TEST(TensorFlowLists, TellTheDeclaredShapeOfTheirItems) {
  const auto shape_of_items = [](const Tensor& declared) {
    return result_of([&](const Lists& l) {
      constexpr int tensorflow_int32 = 3;
      const Value list = l.typed("TensorListReserve", {l.graph.constant(declared), l.number(2)});
      return l.add("TensorListElementShape", {list}, {{"shape_type", tensorflow_int32}})[0];
    });
  };
  EXPECT_TRUE(matches(shape_of_items(int32s({-1, 3})), int32s({-1, 3})));
  EXPECT_TRUE(matches(shape_of_items(Tensor::of(-1)), Tensor::of(-1)));
}

TEST(TensorFlowOptionals, HoldOneTensorOrNone) {
  EXPECT_TRUE(matches(result_of([](const Lists& l) {
                        return l.add("OptionalGetValue", l.add("OptionalFromValue", {l.row()}))[0];
                      }),
                      floats({1, 2}, {1, 2})));
  EXPECT_TRUE(matches(result_of([](const Lists& l) {
                        return l.add("OptionalNone", {})[0].apply("optional_has_value");
                      }),
                      Tensor::of(false)));
}

TEST(TensorFlowLists, ScatterAndGatherItems) {
  const auto scattered = [](const Lists& l) {
    return l.typed("TensorListScatter", {l.graph.constant(floats({2, 2}, {1, 2, 3, 4})),
                                         l.graph.constant(int32s({2, 0})), l.number(-1)});
  };
  EXPECT_TRUE(matches(
      result_of([&](const Lists& l) { return l.add("TensorListLength", {scattered(l)})[0]; }),
      Tensor::of(3)));
  const Tensor gathered = result_of([&](const Lists& l) {
    const Value list = l.typed(
        "TensorListScatterIntoExistingList",
        {scattered(l), l.graph.constant(floats({1, 2}, {5, 6})), l.graph.constant(int32s({1}))});
    return l.typed("TensorListGather", {list, l.graph.constant(int32s({1, 2})), l.number(-1)});
  });
  EXPECT_TRUE(matches(gathered, floats({2, 2}, {5, 6, 1, 2})));
}

TEST(TensorFlowLists, SplitCutsByLengths) {
  const Tensor item = result_of([](const Lists& l) {
    const Value list = l.typed("TensorListSplit", {l.graph.constant(vec({1, 2, 3})), l.number(-1),
                                                   l.graph.integers({1, 2})});
    return l.typed("TensorListGetItem", {list, l.number(1), l.number(-1)});
  });
  EXPECT_TRUE(matches(item, vec({2, 3})));
}

TEST(TensorFlowLists, ATensorArrayIsFilledByScatterOrSplit) {
  const auto filled_by = [](const Lists& l, const char* op, const Tensor& first,
                            const Tensor& second) {
    const Value flow =
        l.add("TensorArrayV3", {l.number(2)}, {{"dtype", tensorflow_float}}, 2).back();
    return l.add(op, {flow, l.graph.constant(first), l.graph.constant(second), flow})[0];
  };
  const Tensor joined = result_of([&](const Lists& l) {
    const Value flow =
        filled_by(l, "TensorArrayScatterV3", int32s({1, 0}), floats({2, 2}, {1, 2, 3, 4}));
    return l.add("TensorArrayConcatV3", {flow, flow}, {{"dtype", tensorflow_float}})[0];
  });
  EXPECT_TRUE(matches(joined, vec({3, 4, 1, 2})));
  const Tensor item = result_of([&](const Lists& l) {
    return l.read(filled_by(l, "TensorArraySplitV3", vec({1, 2, 3}), list({1, 2})), 1);
  });
  EXPECT_TRUE(matches(item, vec({2, 3})));
}

}  // namespace
}  // namespace opdock::test
