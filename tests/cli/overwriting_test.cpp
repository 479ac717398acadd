// What a verb may replace, and what a replaced file keeps.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <opdock/weights.hpp>

#include "program.hpp"

namespace opdock::test {
namespace {

namespace fs = std::filesystem;

class Overwriting : public Program {
 protected:
  void SetUp() override {
    Program::SetUp();
    fs::copy(fixture("shifted_relu.onnx"), "m.onnx");
    fs::copy(fixture("x.npy"), "x.npy");
  }

  /// The verb ends in its output option, which gets each name of the file in turn.
  static void expect_protected(const Arguments& verb, const fs::path& file) {
    const std::string before = read_file(file);
    fs::create_symlink(file, "symlink.dot");
    fs::create_hard_link(file, "hard.dot");
    Arguments names{"symlink.dot", "hard.dot"};
    if (verb.back() != "--draw") {
      names.insert(names.end(), {file, fs::current_path() / "." / file});
    }
    for (const std::string& name : names) {
      EXPECT_THAT(refusal(with(verb, {name})), HasSubstr("would overwrite")) << file;
    }
    EXPECT_EQ(read_file(file), before);
    fs::remove("symlink.dot");
    fs::remove("hard.dot");
  }

  static struct stat status_of(const char* file) {
    struct stat status{};
    EXPECT_EQ(stat(file, &status), 0);
    return status;
  }
};

TEST_F(Overwriting, NoVerbReplacesWhatItReads) {
  write_file("config.yaml", "optimize: true\n");
  fs::create_directory("mappings");
  write_file("mappings/own.yaml", "- {op: Own, framework: onnx, to: relu}\n");
  fs::copy(mock_plugin("examined_ops"), "own.so");
  write_weights("tuned", {});
  const Arguments common{"--config", "config.yaml", "--mapping-dir",
                         "mappings", "--plugin",    "own.so"};
  const Arguments model = with({"m.onnx", "--weights", "tuned"}, common);
  const Arguments fed = with(model, {"--input", "x=x.npy"});
  for (const Arguments& verb :
       {with(with({"run"}, fed), {"--output"}), with(with({"bench"}, fed), {"--trace"}),
        with(with({"grad"}, fed), {"--of", "y", "--wrt", "x", "--output"})}) {
    for (const char* file : {"m.onnx", "tuned", "x.npy", "config.yaml"}) {
      expect_protected(verb, file);
    }
  }
  expect_protected(with(with({"inspect"}, model), {"--draw"}), "m.onnx");
  for (const char* file : {"x.npy", "mappings/own.yaml", "own.so"}) {
    expect_protected(with(with({"call", "relu", "x.npy"}, common), {"--output"}), file);
  }
  expect_protected(
      {"grad", "m.onnx", "--of", "y", "--wrt", "x", "--cotangent", "x.npy", "--output"}, "x.npy");
  // finetune replaces an empty file, but not this one.
  write_file("empty.yaml", "");
  expect_protected({"finetune", "m.onnx", "--config", "empty.yaml", "--data", "none.npz", "--loss",
                    "mse", "--train", "*", "--output"},
                   "empty.yaml");
}

TEST_F(Overwriting, AModelIsAllOfItsFiles) {
  fs::copy(source_folder() / "tests/plugins/importers/onnx/exports/dynamo", "dynamo");
  expect_protected({"bench", "dynamo/model.onnx", "--trace"}, "dynamo/model.onnx.data");
  const fs::path digits = source_folder() / "examples/digits";
  fs::copy(digits / "saved_model", "saved", fs::copy_options::recursive);
  const Arguments options{"--input", digits / "image.npy", "--output"};
  for (const char* model : {"saved", "saved/saved_model.pb"}) {
    for (const char* file : {"saved/saved_model.pb", "saved/variables/variables.index",
                             "saved/variables/variables.data-00000-of-00001"}) {
      expect_protected(with({"run", model}, options), file);
    }
  }
  expect_protected(with({"run", "saved"}, options), "saved/fingerprint.pb");
  for (int round = 0; round < 2; ++round) {
    printed(with(with({"run", "saved"}, options), {"saved/results.npz"}));
  }
}

TEST_F(Overwriting, ARewrittenFileKeepsItsPermissionsAndItsLinks) {
  const Arguments run{"run", "m.onnx", "--input", "x.npy", "--output", "link"};
  fs::create_directory("folder");
  fs::create_symlink("folder/y.npz", "link");
  printed(run);
  const bool can_give_away = chown("folder/y.npz", 1234, 4321) == 0;
  for (const mode_t mode : {0600U, 0664U}) {
    write_file("folder/y.npz", "old");
    chmod("folder/y.npz", mode);
    printed(run);
    EXPECT_TRUE(fs::is_symlink("link"));
    EXPECT_TRUE(read_npz("folder/y.npz").contains("y"));
    write_weights("link", {{"w", Tensor::of(1)}});
    EXPECT_TRUE(read_weights("folder/y.npz").contains("w"));
    const struct stat status = status_of("folder/y.npz");
    EXPECT_EQ(status.st_mode & 0777U, mode);
    EXPECT_TRUE(!can_give_away || (status.st_uid == 1234 && status.st_gid == 4321));
  }
}

TEST_F(Overwriting, AStringThatAFileWouldShortenIsRefused) {
  const Tensor text = Tensor::of(std::vector{std::string("a\0", 2)});
  EXPECT_THAT(error_of([&] { write_npz("y.npz", {{"y", text}}); }), HasSubstr("NUL"));
}

}  // namespace
}  // namespace opdock::test
