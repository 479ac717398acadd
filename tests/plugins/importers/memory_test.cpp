// Models in memory, compared with the same models at a path.
#include <algorithm>
#include <fstream>
#include <iterator>
#include <list>
#include <map>
#include <opdock/arrays.hpp>
#include <opdock/inputs.hpp>
#include <string>

#include "mock_plugins/mocks.hpp"
#include "support/runtimes.hpp"
#include "support/temporary_folder.hpp"

namespace opdock::test {
namespace {

namespace fs = std::filesystem;

const fs::path source_root = OPDOCK_SOURCE_DIR;
const fs::path tensorflow_cases = source_root / "tests/plugins/importers/tensorflow/cases";
const fs::path with_external_data = source_root / "tests/plugins/importers/onnx/exports/dynamo";

std::string contents_of(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

/// The fields of ModelBytes, with bytes of their own.
struct Upload {
  std::string model;
  std::map<std::string, std::string> files = {};
  fs::path folder = {};
  std::string name = {};

  /// With every other file under the folder of this one.
  static Upload of(const fs::path& file) {
    Upload upload{contents_of(file)};
    for (const fs::path& other : fs::recursive_directory_iterator(file.parent_path())) {
      if (other != file && is_regular_file(other) && other.extension() != ".npz") {
        upload.files[other.lexically_relative(file.parent_path())] = contents_of(other);
      }
    }
    return upload;
  }

  /// From misaligned copies, which are spoilt and freed before the model is used.
  Model load(const Runtime& runtime = plain_runtime(), const LoadOptions& options = {}) const {
    std::list<std::string> copies;
    const auto copy = [&](const std::string& bytes) {
      return std::as_bytes(std::span(copies.emplace_back(" " + bytes))).subspan(1);
    };
    ModelBytes bytes{.model = copy(model), .folder = folder, .name = name};
    for (const auto& [path, contents] : files) {
      bytes.files[path] = copy(contents);
    }
    Model loaded = runtime.load_bytes(bytes, options);
    for (std::string& spoilt : copies) {
      std::ranges::fill(spoilt, '\x7f');
    }
    return loaded;
  }
};

fs::path model_file_in(const fs::path& folder) {
  for (const char* name : {"model.onnx", "model.pb", "model.pbtxt", "model/saved_model.pb"}) {
    if (exists(folder / name)) {
      return folder / name;
    }
  }
  return {};
}

std::string exact_text(TensorView tensor) {
  std::string text = message(tensor.dtype(), tensor.shape());
  if (tensor.dtype() != DType::string) {
    return text.append(tensor.data_as<char>(), tensor.byte_size());
  }
  for (std::int64_t index = 0; index < tensor.size(); ++index) {
    text += message(tensor.string(index), "\n");
  }
  return text;
}

/// The bytes of the results, or the error with its code and without the model's name.
template <class Load>
std::string outcome_of(const fs::path& inputs, const std::string& title, const Load& load) {
  try {
    const Model model = load();
    const Tensors fed = inputs.empty() ? make_inputs(model)
                                       : read_inputs(plain_runtime(), model, {{.path = inputs}});
    std::string text = "results";
    for (const auto& [name, result] : flatten_containers(model.run(fed))) {
      text += message("\n", name, " ", exact_text(result));
    }
    return text;
  } catch (const Error& error) {
    std::string_view text = error.what();
    text.remove_prefix(!title.empty() && text.starts_with(title + ": ") ? title.size() + 2 : 0);
    return message(error.code(), ": ", text);
  }
}

/// Returns the outcome. An error about a companion names it in another way, so only its start is
/// compared.
std::string expect_alike(const fs::path& file, const fs::path& inputs = {},
                         const Runtime& runtime = plain_runtime()) {
  std::string expected = outcome_of(inputs, file, [&] { return runtime.load(file); });
  const std::size_t length =
      std::min(expected.find("there is no file"), expected.find(file.parent_path().native()));
  const Upload nameless = Upload::of(file);
  for (const Upload& upload :
       {nameless, Upload{nameless.model, nameless.files, {}, file.filename()},
        Upload{nameless.model, {}, file.parent_path()}}) {
    const std::string actual =
        outcome_of(inputs, upload.name, [&] { return upload.load(runtime); });
    EXPECT_TRUE(actual.substr(0, length) == expected.substr(0, length))
        << file << " as '" << upload.name << "' in " << upload.folder << " gives "
        << actual.substr(0, 300) << "\nand not " << expected.substr(0, 300);
  }
  return expected;
}

/// Returns the number of cases that gave results.
int expect_cases_alike(const fs::path& root, const Runtime& runtime = plain_runtime()) {
  int count = 0;
  for (const fs::path& folder : fs::directory_iterator(root)) {
    if (const fs::path file = model_file_in(folder); !file.empty()) {
      const fs::path inputs = exists(folder / "inputs.npz") ? folder / "inputs.npz" : fs::path();
      count += expect_alike(file, inputs, runtime).starts_with("results") ? 1 : 0;
    }
  }
  return count;
}

std::string refusal_of(const Upload& upload, const Runtime& runtime = plain_runtime()) {
  return outcome_of({}, "", [&] { return upload.load(runtime); });
}

TEST(FromMemory, OnnxModelsGiveTheSameResults) {
  EXPECT_EQ(expect_cases_alike(with_external_data.parent_path()), 2);
  EXPECT_EQ(expect_cases_alike(with_external_data.parent_path(), tuned_runtime()), 2);
}

TEST(FromMemory, TensorFlowModelsGiveTheSameResultsAndErrors) {
  EXPECT_GE(expect_cases_alike(tensorflow_cases, tuned_runtime()), 15);
}

TEST(FromMemory, DamagedBytesGiveTheSameErrors) {
  const TemporaryFolder folder;
  const std::string onnx = contents_of(source_root / "examples/digits/digits.onnx");
  const std::string graph = contents_of(tensorflow_cases / "constants/model.pb");
  const std::string saved = contents_of(source_root / "examples/digits/saved_model/saved_model.pb");
  const std::vector<std::array<std::string, 3>> cases{
      {"model.onnx", "", "the file is empty"},
      {"model.pb", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"},
      {"model.onnx", "<!DOCTYPE html><html></html>", "a web page"},
      {"model.onnx", "PK\x03\x04 archive/data.pkl", "a PyTorch checkpoint"},
      {"model.onnx", onnx.substr(0, onnx.size() / 2), "not a valid ONNX model"},
      {"model.pb", graph.substr(0, graph.size() - 3), "not a valid TensorFlow model"},
      {"saved_model.pb", saved.substr(0, 40), "not a valid TensorFlow model"},
      {"model.pbtxt", "# A comment\n\nnode{name: 'x", "its text does not parse"}};
  for (const auto& [name, bytes, cause] : cases) {
    EXPECT_TRUE(mentions(expect_alike(folder.write(name, bytes)), {"invalid_model: ", cause}));
  }
  EXPECT_ERROR(plain_runtime().load_bytes({}), "the file is empty");
  EXPECT_ERROR((Upload{.model = "words", .name = "upload 7"}.load()), "upload 7: ", "recognises");
}

TEST(FromMemory, TheFormatIsFoundWithoutTheUsualFirstField) {
  const TemporaryFolder folder;
  const std::string onnx = contents_of(source_root / "examples/digits/digits.onnx");
  ASSERT_EQ(onnx.front(), '\x08');
  EXPECT_TRUE(expect_alike(folder.write("onnx/model.onnx", onnx.substr(2))).starts_with("results"));

  fs::copy(source_root / "examples/digits/saved_model", folder.path() / "saved",
           fs::copy_options::recursive);
  const std::string saved = contents_of(folder.path() / "saved/saved_model.pb");
  ASSERT_EQ(saved.front(), '\x08');
  EXPECT_TRUE(
      expect_alike(folder.write("saved/saved_model.pb", saved.substr(2))).starts_with("results"));
}

TEST(FromMemory, AMetaGraphFindsItsCheckpoint) {
  // The MetaGraph follows the SavedModel's version, its own tag and its length.
  const fs::path saved = tensorflow_cases / "saved_session/model";
  const std::string bytes = contents_of(saved / "saved_model.pb");
  const auto is_last_of_length = [](char byte) { return static_cast<signed char>(byte) >= 0; };
  const std::string meta(std::find_if(bytes.begin() + 3, bytes.end(), is_last_of_length) + 1,
                         bytes.end());
  const TemporaryFolder folder;
  for (const char* suffix : {".index", ".data-00000-of-00001"}) {
    folder.write(message("model.ckpt-9", suffix),
                 contents_of(saved / message("variables/variables", suffix)));
  }
  const fs::path file = folder.write("model.ckpt-9.meta", meta);
  const fs::path inputs = saved.parent_path() / "inputs.npz";
  const std::string expected = expect_alike(file, inputs);
  EXPECT_TRUE(expected.starts_with("results")) << expected;

  folder.write("model.ckpt-1.index", "");
  EXPECT_TRUE(mentions(refusal_of(Upload::of(file)), {"state: ", "model.ckpt-1.index", "`name`"}));
  const Upload named{meta, {}, folder.path(), file.filename()};
  EXPECT_EQ(outcome_of(inputs, "", [&] { return named.load(); }), expected);
}

class ExternalDataInMemory : public testing::Test {
 protected:
  /// The model, with its external data at another location of 15 letters.
  std::string located_at(const std::string& location) const {
    std::string bytes = model;
    for (auto at = bytes.find(name); at != std::string::npos; at = bytes.find(name, at + 1)) {
      bytes.replace(at, name.size(), location);
    }
    return bytes;
  }

  const std::string name = "model.onnx.data";
  const std::string model = contents_of(with_external_data / "model.onnx");
  const std::string data = contents_of(with_external_data / name);
  TemporaryFolder folder;
};

TEST_F(ExternalDataInMemory, NamesAreNormalised) {
  EXPECT_NO_THROW((Upload{model, {{"./model.onnx.data", data}}}.load()));
  EXPECT_NO_THROW((Upload{located_at("./a//b/../w.bin"), {{"a/w.bin", data}}}.load()));
  EXPECT_TRUE(mentions(refusal_of({model, {{name, data}, {"./" + name, data}}}),
                       {"invalid_argument: ", "given twice"}));
  EXPECT_TRUE(
      mentions(refusal_of({model, {{name + '\0' + "x", data}}}), {"invalid_argument: ", "NUL"}));
}

TEST_F(ExternalDataInMemory, StaysInTheModelsFolder) {
  const fs::path outside = folder.write("outside1.bin", data);
  const fs::path inner = folder.path() / "inner";
  fs::create_directory(inner);
  fs::create_symlink(outside, inner / name);
  const std::string leaving = "../outside1.bin";
  for (const Upload& upload :
       {Upload{located_at(leaving), {}, inner}, Upload{located_at(leaving), {{leaving, data}}},
        Upload{located_at("/absolute/w.bin"), {}, inner}, Upload{model, {}, inner}}) {
    EXPECT_TRUE(mentions(refusal_of(upload), {"invalid_model: ", "outside the model's folder"}));
  }
}

TEST_F(ExternalDataInMemory, IsCheckedAsAFileIs) {
  EXPECT_ERROR((Upload{model, {{name, data.substr(0, 9)}}}.load()), name, "has only 9");
  EXPECT_ERROR((Upload{model, {{name, "version https://git-lfs"}}}.load()), name, "git lfs pull");
  EXPECT_TRUE(mentions(refusal_of({model, {}, folder.path() / "absent"}),
                       {"invalid_argument: ", "there is no folder"}));
}

TEST_F(ExternalDataInMemory, IsNeverReadFromTheWorkingDirectoryOrBesideTheName) {
  const fs::path before = fs::current_path();
  fs::current_path(with_external_data);
  for (const fs::path& hint :
       {fs::path(), fs::path("model.onnx"), with_external_data / "model.onnx"}) {
    EXPECT_ERROR((Upload{model, {}, {}, hint}.load()), "give the file 'model.onnx.data'");
  }
  fs::current_path(source_root / "examples/digits/saved_model");
  EXPECT_ERROR((Upload{contents_of("saved_model.pb"), {}, {}, "saved_model.pb"}.load()),
               "give the file 'variables/variables.index'");
  fs::current_path(before);
  EXPECT_ERROR((Upload{model, {}, folder.path()}.load()), "there is no file", "give the file");
  EXPECT_ERROR((Upload{model, {{"weights.bin", data}}}.load()), "'weights.bin' was given");
}

TEST_F(ExternalDataInMemory, OnlyWhatIsReadFromTheFolderIsAmongTheModelsFiles) {
  const fs::path file = folder.write(name, data);
  EXPECT_THAT((Upload{model, {}, folder.path(), "model.onnx"}.load().files()),
              testing::ElementsAre(fs::canonical(file)));
  EXPECT_THAT((Upload{model, {{name, data}}, folder.path(), "model.onnx"}.load().files()),
              testing::IsEmpty());
}

TEST(FromMemory, TakesTheImportersOptions) {
  const Upload upload = Upload::of(source_root / "examples/digits/saved_model/saved_model.pb");
  EXPECT_ERROR(upload.load(plain_runtime(), {{"tags", "train"}}), "the tags are 'serve'");
}

TEST(FromMemory, AnImporterOfPathsOnlyIsNamed) {
  Config config = mock_config({"ops", "importer"});
  config.builtins = true;
  const Runtime runtime(config);
  const char* note = "'mock' cannot load from memory";
  EXPECT_ERROR((Upload{.model = "Scale", .name = "chain.mock"}.load(runtime)), note);
  EXPECT_ERROR(Upload{"PK\x03\x04"}.load(runtime), "a zip archive", note);
  EXPECT_THAT(refusal_of({"\x08\x08\x3a\x7f"}, runtime), testing::Not(testing::HasSubstr(note)));
}

TEST(FromMemory, AThirdPartysImporterServesBoth) {
  Config config;
  config.plugin_files = {OPDOCK_STEPS_PLUGIN};
  const Runtime runtime(config);
  const TemporaryFolder folder;
  const Model model = Upload{"input x\nstep y mul x x\noutput y\n"}.load(runtime);
  EXPECT_TRUE(matches(model.run({{"x", floats({1}, {3})}}).at("y"), floats({1}, {9})));
  const fs::path file = folder.write("model.steps", "input x\nstep y frobnicate x\n");
  EXPECT_TRUE(mentions(expect_alike(file, {}, runtime), {"unsupported: line 2: "}));
}

TEST(SharedCases, GiveTheSameResultsAndErrorsFromMemory) {
  const fs::path root = source_root / "../shared/cases";
  if (!exists(root)) {
    GTEST_SKIP() << root << " is absent";
  }
  EXPECT_EQ(expect_cases_alike(root / "inputs/refuse"), 0);
  int count = 0;
  for (const char* set : {"inputs/accept", "serving", "tensorflow", "wrong-results"}) {
    count += expect_cases_alike(root / set);
  }
  EXPECT_GT(count, 1000);
}

}  // namespace
}  // namespace opdock::test
