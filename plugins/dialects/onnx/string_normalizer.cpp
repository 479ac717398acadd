// Dropping stop words and changing the case of UTF-8 strings, one code point at a time.
#include <locale>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <unordered_set>

namespace opdock::dialects {
namespace {

using Utf8 = std::codecvt<wchar_t, char, std::mbstate_t>;

/// It has Unicode's own case tables, whichever locales are installed or selected.
const std::locale& unicode_locale() {
  static const std::locale locale("C.UTF-8");
  return locale;
}

Buffer<wchar_t> decoded(std::string_view text) {
  Buffer<wchar_t> wide(text.size(), L'\0');
  std::mbstate_t state{};
  const char* read = text.data();
  wchar_t* written = wide.data();
  const auto status = std::use_facet<Utf8>(unicode_locale())
                          .in(state, read, text.data() + text.size(), read, written,
                              wide.data() + wide.size(), written);
  require(status == Utf8::ok && std::mbsinit(&state) != 0, "a string is not valid UTF-8");
  wide.resize(written - wide.data());
  return wide;
}

std::string encoded(const Buffer<wchar_t>& wide) {
  const Utf8& utf8 = std::use_facet<Utf8>(unicode_locale());
  Buffer<char> text(wide.size() * utf8.max_length());
  std::mbstate_t state{};
  const wchar_t* read = wide.data();
  char* written = text.data();
  utf8.out(state, read, wide.data() + wide.size(), read, written, text.data() + text.size(),
           written);
  return {text.data(), written};
}

std::string in_case(std::string_view text, std::string_view letter_case) {
  if (letter_case == "NONE") {
    return std::string(text);
  }
  if (std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; })) {
    const char first = letter_case == "LOWER" ? 'A' : 'a';
    std::string ascii(text);
    for (char& letter : ascii) {
      letter = static_cast<char>(letter >= first && letter < first + 26 ? letter ^ 0x20 : letter);
    }
    return ascii;
  }
  const auto& letters = std::use_facet<std::ctype<wchar_t>>(unicode_locale());
  Buffer<wchar_t> wide = decoded(text);
  for (wchar_t& letter : wide) {
    letter = letter_case == "LOWER" ? letters.tolower(letter) : letters.toupper(letter);
  }
  return encoded(wide);
}

void check_locale(const PropertyReader& node) {
  const auto locale = node.property<std::string_view>("locale");
  const std::string_view language = locale.substr(0, locale.find_first_of("_-."));
  require(language != "tr" && language != "az", ErrorCode::unsupported, "locale '", locale,
          "' is not supported, since it has case rules of its own");
}

void infer_normalizer(const Inference& node) {
  require(node.dtype(0) == DType::string, "expected strings, but got ", node.dtype(0));
  node.set_output(0, DType::string);
  Shape shape = node.shape(0);
  require(shape.size() == 1 || (shape.size() == 2 && may_equal(shape[0], 1)),
          "expected shape [words] or [1, words], but got ", shape);
  shape.back() = unknown_dim;
  node.set_output(0, DType::string, shape);
}

void run_normalizer(const Call& call) {
  const std::string_view compared_in = call.property<bool>("is_case_sensitive") ? "NONE" : "LOWER";
  std::unordered_set<std::string> stop_words;
  for (const std::string& word : call.property_or<std::vector<std::string>>("stopwords", {})) {
    stop_words.insert(in_case(word, compared_in));
  }
  const TensorView x = call.input(0);
  const auto letter_case = call.property<std::string_view>("case_change_action");
  Buffer<std::string_view> kept;
  StopCheck stop;
  for (std::int64_t index = 0; index < x.size(); ++index) {
    stop.after(std::ssize(x.string(index)) + 16);
    if (stop_words.empty() || !stop_words.contains(in_case(x.string(index), compared_in))) {
      kept.push_back(x.string(index));
    }
  }
  Shape shape = x.shape();
  shape.back() = std::max<std::int64_t>(std::ssize(kept), 1);
  const TensorView result = call.allocate(0, DType::string, shape);
  for (std::int64_t index = 0; index < std::ssize(kept); ++index) {
    result.set_string(index, in_case(kept[index], letter_case));
  }
}

}  // namespace

OPDOCK_REGISTER(string_normalizer, registry) {
  registry
      .op("onnx.StringNormalizer",
          "The strings that are no stop words, in a chosen case; one empty string if none is left")
      .property("case_change_action", "NONE")
      .one_of({"NONE", "LOWER", "UPPER"})
      .property("is_case_sensitive", false)
      .property("locale", "")
      .property("stopwords", PropertyKind::strings)
      .validate(check_locale)
      .infer(infer_normalizer)
      .kernel(run_normalizer);
}

}  // namespace opdock::dialects
