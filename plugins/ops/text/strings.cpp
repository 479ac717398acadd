// Joining and splitting strings.
#include <algorithm>
#include <limits>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/text.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>

#include "text_input.hpp"

namespace opdock::ops {
namespace {

using Substrings = Buffer<std::string_view>;

void run_string_concat(const Call& call) {
  const TensorView result = call.output(0);
  const Shape left = broadcast_strides(call.input(0).dims(), result.rank());
  const Shape right = broadcast_strides(call.input(1).dims(), result.rank());
  std::string joined;
  for (std::int64_t index = 0, count = result.size(); index < count; ++index) {
    joined = call.input(0).string(offset_of(index, result.dims(), left));
    joined += call.input(1).string(offset_of(index, result.dims(), right));
    result.set_string(index, joined);
  }
}

void split_at(std::string_view text, std::string_view delimiter, std::size_t max_splits,
              Substrings& parts) {
  for (std::size_t end = text.find(delimiter);
       end != std::string_view::npos && parts.size() < max_splits; end = text.find(delimiter)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
  }
  parts.push_back(text);
}

void split_words(std::string_view text, std::size_t max_splits, Substrings& parts) {
  const auto is_space = [](char byte) {
    return byte <= ' ' && std::ranges::count(std::string_view(ascii_whitespace), byte) > 0;
  };
  text = trim(text);
  for (const char* end = text.begin(); end != text.end();) {
    const char* begin = std::find_if_not(end, text.end(), is_space);
    end = parts.size() < max_splits ? std::find_if(begin, text.end(), is_space) : text.end();
    parts.emplace_back(begin, end);
  }
}

void infer_string_split(const Inference& node) {
  require_strings(node);
  node.set_output(0, DType::string);
  node.set_output(1, DType::int64);
  Shape shape = node.shape(0);
  node.set_output(1, DType::int64, shape);
  shape.push_back(unknown_dim);
  node.set_output(0, DType::string, shape);
}

void run_string_split(const Call& call) {
  const TensorView x = call.input(0);
  const auto delimiter = call.property<std::string_view>("delimiter");
  const auto limit = call.property<std::int64_t>("max_splits");
  const std::size_t max_splits = limit < 0 ? std::numeric_limits<std::size_t>::max() : limit;
  const std::span<std::int64_t> counts = call.output(1).values<std::int64_t>();
  Substrings parts;
  const auto split_row = [&](std::int64_t row) {
    parts.clear();
    delimiter.empty() ? split_words(x.string(row), max_splits, parts)
                      : split_at(x.string(row), delimiter, max_splits, parts);
  };
  std::int64_t width = 0;
  StopCheck stop;
  for (std::int64_t row = 0; row < x.size(); ++row) {
    stop.after(std::ssize(x.string(row)) + 16);
    split_row(row);
    counts[row] = std::ssize(parts);
    width = std::max(width, counts[row]);
  }
  Shape shape = x.shape();
  shape.push_back(width);
  const TensorView result = call.allocate(0, DType::string, shape);
  for (std::int64_t row = 0; row < x.size(); ++row) {
    split_row(row);
    for (std::int64_t column = 0; column < counts[row]; ++column) {
      result.set_string((row * width) + column, parts[column]);
    }
  }
}

}  // namespace

OPDOCK_REGISTER(strings, registry) {
  registry.op("string_concat", "Each string of x followed by that of y")
      .inputs({"x", "y"})
      .infer([](const Inference& node) {
        require_strings(node);
        infer_broadcast(node, DType::string);
      })
      .kernel(run_string_concat);
  registry
      .op("string_split",
          "The parts between delimiters, or runs of ASCII whitespace, along a new padded axis; and "
          "their counts")
      .outputs(2)
      .property("delimiter", "")
      .property("max_splits", -1)
      .infer(infer_string_split)
      .kernel(run_string_split);
}

}  // namespace opdock::ops
