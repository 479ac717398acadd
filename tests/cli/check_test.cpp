// opdock check
#include <cmath>

#include "program.hpp"

namespace opdock::test {
namespace {

/// A length-delimited protobuf field of under 128 bytes.
std::string field(int number, const std::string& bytes) {
  return std::string{static_cast<char>((number << 3) | 2), static_cast<char>(bytes.size())} + bytes;
}

/// A TensorProto of rank 1, with ONNX's code for its dtype.
template <class T>
std::string tensor_proto(char code, const std::vector<T>& values) {
  return std::string{'\x08', static_cast<char>(values.size()), '\x10', code} +
         field(9, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

std::string float_proto(const std::vector<float>& values) { return tensor_proto(1, values); }

class Check : public Program {
 protected:
  static void add_model(const std::string& folder, const std::string& model) {
    std::filesystem::create_directories(folder);
    write_file(folder + "/model.onnx", read_file(fixture(model)));
  }

  static void add_case(const std::string& folder, const std::string& model,
                       const Tensors& expected) {
    add_model(folder, model);
    write_npz(folder + "/inputs.npz", {{"x", floats({1, 3}, {0, 4, 8})}});
    write_npz(folder + "/expected.npz", expected);
  }

  static void add_data_set(const std::string& folder, int number, const std::string& input,
                           const std::string& output) {
    const std::string data_set = message(folder, "/test_data_set_", number);
    std::filesystem::create_directories(data_set);
    write_file(data_set + "/input_0.pb", input);
    write_file(data_set + "/output_0.pb", output);
  }

  static std::string verdict(const std::string& folder, Arguments options = {}) {
    options.insert(options.begin(), {"check", folder, "--json"});
    const Outcome outcome = opdock(options);
    const std::string found = Json::parse(outcome.out)["cases"][0]["verdict"];
    EXPECT_EQ(outcome.status, found == "passed" ? 0 : 1);
    return found;
  }

  /// The verdict when a model gives `actual` and the case expects `expected`.
  template <class T>
  static std::string verdict_on(char code, const std::vector<T>& actual,
                                const std::vector<T>& expected) {
    add_model("case", "any.onnx");
    add_data_set("case", 0, tensor_proto(code, actual), tensor_proto(code, expected));
    return verdict("case");
  }
};

TEST_F(Check, TellsRefusedFromWrongInAFolderOfCases) {
  add_case("all/good", "shifted_relu.onnx", {{"shifted", floats({1, 3}, {-1, 2, 5.004})}});
  add_case("all/more/off", "shifted_relu.onnx", {{"y", floats({1, 3}, {0, 2, 5.01})}});
  add_case("all/more/shape", "shifted_relu.onnx", {{"y", floats({3}, {0, 2, 5})}});
  add_case("all/warp", "unsupported.onnx", {{"y", floats({1, 3}, {0, 2, 5})}});
  add_model("all/half", "shifted_relu.onnx");
  std::filesystem::create_directory_symlink("..", "all/more/loop");
  const Outcome outcome = opdock({"check", "all/"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(
      outcome.out,
      testing::AllOf(
          HasSubstr(
              "wrong all/more/off: 'y': 1 of 3 elements off; at [0, 2] got 5, expected 5.01\n"),
          HasSubstr("wrong all/more/shape: 'y': got float32[1, 3], expected float32[3]\n"),
          HasSubstr("refused all/warp: model.onnx: 2 ops are not supported"),
          HasSubstr("invalid all/half: "),
          HasSubstr("5 cases: 1 passed, 1 refused, 2 wrong, 1 invalid\n")));
  EXPECT_EQ(outcome.err, "opdock: 4 of 5 cases failed\n");
  EXPECT_EQ(printed({"check", "all/good"}), "1 case: 1 passed\n");
  EXPECT_EQ(json({"check", "all/good", "all/more/off", "--atol", "0.1"})["passed"], 2);
}

TEST_F(Check, FailsWhereThereIsNoCase) {
  std::filesystem::create_directory("empty");
  EXPECT_THAT(refusal({"check", "empty"}), HasSubstr("found no case"));
  EXPECT_THAT(refusal({"check", "absent"}), HasSubstr("no such folder"));
  refusal({"check", "empty", "--rtol", "-1"}, 2);
}

TEST_F(Check, WantsARefusalThatNamesTheCause) {
  add_case("cycle", "unsupported.onnx", {});
  for (const auto& [cause, expected] : {std::pair{"\\bWARP[\\s\\S]*\\d node\n", "passed"},
                                        std::pair{"cycle", "refused"}, std::pair{"(", "invalid"}}) {
    write_file("cycle/cause.txt", cause);
    EXPECT_EQ(verdict("cycle"), expected) << cause;
  }
  add_case("runs", "shifted_relu.onnx", {});
  write_file("runs/cause.txt", ".");
  EXPECT_EQ(verdict("runs"), "wrong");
}

TEST_F(Check, RunsEveryDataSetWithTheCasesTolerance) {
  add_model("case", "any.onnx");
  add_data_set("case", 0, float_proto({1}), float_proto({1}));
  add_data_set("case", 10, float_proto({1}), float_proto({1.05}));
  EXPECT_THAT(opdock({"check", "case"}).out, HasSubstr("wrong case: test_data_set_10: 'x'"));
  write_file("case/data.json", R"({"rtol": 0.1, "atol": 0})");
  EXPECT_EQ(verdict("case"), "passed");
  EXPECT_EQ(verdict("case", {"--rtol", "0.01"}), "wrong");
  std::filesystem::remove("case/test_data_set_0/output_0.pb");
  EXPECT_EQ(verdict("case"), "invalid");
}

TEST_F(Check, ComparesSequencesItemByItem) {
  const std::string one = field(3, float_proto({1}));
  const std::string two = field(3, float_proto({2}));
  add_model("case", "sequence.onnx");
  for (const std::string& expected : {one + two, one + one, one}) {
    add_data_set("case", 0, one + two, expected);
    EXPECT_EQ(verdict("case"), expected == one + two ? "passed" : "wrong");
  }
  add_model("arrays", "sequence.onnx");
  const Tensors items{{"items/0", floats({1}, {1})}, {"items/1", floats({1}, {2})}};
  write_npz("arrays/inputs.npz", items);
  write_npz("arrays/expected.npz", items);
  EXPECT_EQ(verdict("arrays"), "passed");
  write_npz("arrays/expected.npz", {*items.begin()});
  EXPECT_EQ(verdict("arrays"), "wrong");
}

TEST_F(Check, ComparesEachKindOfElementByItsMeaning) {
  constexpr char float32 = 1;
  constexpr char int64 = 7;
  constexpr char e4m3fn = 17;
  constexpr char e4m3fnuz = 18;
  constexpr char e5m2 = 19;
  EXPECT_EQ(verdict_on<std::int64_t>(int64, {(1LL << 60) + 1}, {1LL << 60}), "wrong");
  EXPECT_EQ(verdict_on<float>(float32, {NAN, INFINITY}, {-NAN, INFINITY}), "passed");
  EXPECT_EQ(verdict_on<float>(float32, {1e38}, {INFINITY}), "wrong");
  EXPECT_EQ(verdict_on<float>(float32, {NAN}, {0}), "wrong");
  EXPECT_EQ(verdict_on<std::uint8_t>(e4m3fn, {0x7F, 0x80}, {0xFF, 0x00}), "passed");
  EXPECT_EQ(verdict_on<std::uint8_t>(e4m3fnuz, {0x80}, {0x00}), "wrong");
  EXPECT_EQ(verdict_on<std::uint8_t>(e5m2, {0x7C}, {0x7D}), "wrong");
  EXPECT_EQ(verdict_on<std::uint8_t>(e4m3fn, {0x7E}, {0x7D}), "wrong");
  EXPECT_THAT(opdock({"check", "case"}).out, HasSubstr("got 448, expected 416"));
  // The smallest values of e5m2 lie within the absolute tolerance of one another.
  EXPECT_EQ(verdict_on<std::uint8_t>(e5m2, {0x01}, {0x02}), "wrong");
  add_data_set("case", 0, "\x10\x08" + field(6, "ab"), "\x10\x08" + field(6, "aB"));
  EXPECT_THAT(opdock({"check", "case"}).out, HasSubstr(R"(got "ab", expected "aB")"));
}

}  // namespace
}  // namespace opdock::test
