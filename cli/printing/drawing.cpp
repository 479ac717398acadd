#include "drawing.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <string>

#include "files/output_file.hpp"
#include "filter_program.hpp"
#include "json.hpp"
#include "text/utf8.hpp"

namespace opdock::cli {
namespace {

/// One line of a label. Its end is kept, since that is where exporters' names differ.
std::string label_line(std::string_view text) {
  constexpr std::size_t max_characters = 60;
  std::u32string characters = characters_of(text);
  if (characters.size() > max_characters) {
    characters.replace(0, characters.size() - max_characters, U"...");
  }
  std::string line;
  for (const char32_t character : characters) {
    if (character == '"' || character == '\\') {
      line += {'\\', static_cast<char>(character)};
    } else if (character == '&') {
      line += "&amp;";  // Graphviz reads entities in labels
    } else {
      const bool allowed_in_xml = character >= ' ' && character != 0xFFFE && character != 0xFFFF;
      line += encode_utf8(std::u32string(1, allowed_in_xml ? character : U'\uFFFD'));
    }
  }
  return line;
}

class BackendColours {
 public:
  const char* of(const std::string& backend) {
    if (backend == "reference") {
      return "#e6e6e6";
    }
    constexpr std::array<const char*, 4> palette{"#b3d9f5", "#bfe8b5", "#fdd9a0", "#e3c9f0"};
    if (std::ranges::count(seen_, backend) == 0) {
      seen_.push_back(backend);
    }
    return palette.at((std::ranges::find(seen_, backend) - seen_.begin()) % palette.size());
  }

 private:
  std::vector<std::string> seen_;
};

std::string dot_text(const std::vector<CompiledStep>& steps) {
  std::string text =
      "digraph model {\n  node [shape=box, style=\"filled,rounded\", fontname=\"sans-serif\"];\n";
  BackendColours colours;
  for (std::size_t position = 0; position < steps.size(); ++position) {
    const CompiledStep& step = steps[position];
    text += message("  step", position, " [label=\"", label_line(step.node), "\\n",
                    label_line(step.op), " on ", label_line(step.backend), "\", fillcolor=\"",
                    colours.of(step.backend), "\"];\n");
    for (const std::size_t source : std::set(step.inputs.begin(), step.inputs.end())) {
      text += message("  step", source, " -> step", position, ";\n");
    }
  }
  return text + "}\n";
}

std::string svg_text(const std::string& dot, const std::filesystem::path& file) {
  try {
    return filter_through({"dot", "-Tsvg"}, dot);
  } catch (const Error& error) {
    fail(error.code(), file.native(), ": ", error.what(),
         ". SVG needs Graphviz; a .dot file does not");
  }
}

}  // namespace

void draw_steps(const std::vector<CompiledStep>& steps, const std::filesystem::path& file) {
  const std::string dot = dot_text(steps);
  const std::string picture = file.extension() == ".svg" ? svg_text(dot, file) : dot;
  OutputFile output(file);
  output.write(picture);
  output.commit();
}

}  // namespace opdock::cli
