// Changes a model through protobuf's reflection, since changed bytes seldom get past the parser.
#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <fstream>
#include <limits>
#include <random>
#include <set>

#include "harness.hpp"
#include "model_format.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

namespace opdock::fuzz {
namespace {

using Field = google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Words = std::vector<std::string>;

/// A field that is set; `index` is -1 unless it is repeated.
struct Site {
  Message* owner;
  const Field* field;
  int index;

  const auto& access() const { return *owner->GetReflection(); }
  bool is(std::string_view name) const { return field->name() == name; }
  bool holds(Field::CppType type) const { return field->cpp_type() == type; }
  Message* message() const {
    return index < 0 ? access().MutableMessage(owner, field)
                     : access().MutableRepeatedMessage(owner, field, index);
  }
  std::string text() const {
    return index < 0 ? access().GetString(*owner, field)
                     : access().GetRepeatedString(*owner, field, index);
  }
  std::int64_t int64() const {
    return index < 0 ? access().GetInt64(*owner, field)
                     : access().GetRepeatedInt64(*owner, field, index);
  }
  /// An index past the end appends.
  template <class Set, class SetAt, class Add, class Value>
  void store(Set set, SetAt set_at, Add add, const Value& value) const {
    if (index < 0) {
      (access().*set)(owner, field, value);
    } else if (index < access().FieldSize(*owner, field)) {
      (access().*set_at)(owner, field, index, value);
    } else {
      (access().*add)(owner, field, value);
    }
  }
  void store(const std::string& value) const {
    if (index < 0) {
      access().SetString(owner, field, value);
    } else if (index < access().FieldSize(*owner, field)) {
      access().SetRepeatedString(owner, field, index, value);
    } else {
      access().AddString(owner, field, value);
    }
  }
};

std::vector<Site> sites_in(Message& root) {
  std::vector<Site> sites;
  for (std::vector<Message*> pending{&root}; !pending.empty();) {
    Message* owner = pending.back();
    pending.pop_back();
    std::vector<const Field*> fields;
    owner->GetReflection()->ListFields(*owner, &fields);
    for (const Field* field : fields) {
      const int count = field->is_repeated() ? owner->GetReflection()->FieldSize(*owner, field) : 0;
      // Of a long list of numbers a few will do.
      const int end = field->is_packable() ? std::min(count, 8) : count;
      for (int index = field->is_repeated() ? 0 : -1; index < end; ++index) {
        if (sites.emplace_back(Site{owner, field, index}).holds(Field::CPPTYPE_MESSAGE)) {
          pending.push_back(sites.back().message());
        }
      }
    }
  }
  return sites;
}

/// The words of the format's mappings: those that may be ops, or the others.
Words mapping_words(bool capitalised) {
  std::set<std::string> words;
  for (const auto& file : std::filesystem::directory_iterator(source_file("configs/mappings") /
                                                              model_format().framework)) {
    std::ifstream stream(file.path());
    for (std::string word; stream >> word;) {
      std::erase_if(word,
                    [](unsigned char each) { return std::isalnum(each) == 0 && each != '_'; });
      if (!word.empty() && (std::isupper(word.front()) != 0) == capitalised) {
        words.insert(word);
      }
    }
  }
  return {words.begin(), words.end()};
}

/// Makes a small tensor's bytes fit its type and shape again.
void refit(const Site& contents) {
  constexpr std::int64_t most_bytes = 2048;
  const std::vector<std::int64_t>& sizes = model_format().element_sizes;
  std::int64_t bytes = 1;
  for (const Site& site : sites_in(*contents.owner)) {
    if (site.is("dims") || site.is("size")) {
      bytes = std::min(bytes * std::clamp<std::int64_t>(site.int64(), 0, most_bytes), most_bytes);
    } else if (site.is("data_type") || site.is("dtype")) {
      const std::size_t code = site.is("dtype")
                                   ? site.access().GetEnumValue(*site.owner, site.field)
                                   : site.access().GetInt32(*site.owner, site.field);
      bytes *= code < sizes.size() ? sizes[code] : 1;
    }
  }
  std::string text = contents.text();
  if (bytes < most_bytes) {
    text.resize(bytes);
    contents.store(text);
  }
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t bound) { return random_() % bound; }

  void mutate(Message& model) {
    sites_ = sites_in(model);
    Site site = sites_.empty() ? any_field_of(model) : choose_site();
    if (site.holds(Field::CPPTYPE_MESSAGE) && !sites_.empty() && below(2) == 0) {
      site = any_field_of(*site.message());
    } else if (site.index >= 0 && !sites_.empty() && below(3) == 0) {
      if (below(2) == 0) {
        remove_or_swap(site);
        return;
      }
      site.index = site.access().FieldSize(*site.owner, site.field);
    }
    set(site);
  }

  /// Puts a part of another model in the place of one of its kind, or beside it.
  void graft(Message& model, Message& donor) {
    sites_ = sites_in(donor);
    std::vector<Site> places = sites_in(model);
    std::erase_if(places, [](const Site& site) { return !site.holds(Field::CPPTYPE_MESSAGE); });
    if (!places.empty()) {
      Site place = pick(places);
      if (place.index >= 0 && below(2) == 0) {
        place.index = place.access().FieldSize(*place.owner, place.field);
      }
      set_message(place);
    }
  }

 private:
  template <class List>
  typename List::value_type pick(const List& list) {
    return list[below(list.size())];
  }

  /// Numbers and ops lead further than names do.
  Site choose_site() {
    Site site = pick(sites_);
    for (int tries = 0; tries < 3 && !is_promising(site); ++tries) {
      site = pick(sites_);
    }
    return site;
  }

  static bool is_contents(const Site& site) {
    return site.is("raw_data") || site.is("tensor_content");
  }
  static bool is_op(const Site& site) { return site.is("op") || site.is("op_type"); }
  static bool is_promising(const Site& site) {
    return is_contents(site) || is_op(site) ||
           !(site.holds(Field::CPPTYPE_STRING) || site.holds(Field::CPPTYPE_MESSAGE));
  }

  Site any_field_of(Message& owner) {
    const auto& type = *owner.GetDescriptor();
    const Field* field = type.field(static_cast<int>(below(type.field_count())));
    return {&owner, field,
            field->is_repeated() ? owner.GetReflection()->FieldSize(owner, field) : -1};
  }

  void remove_or_swap(const Site& site) {
    const int last = site.access().FieldSize(*site.owner, site.field) - 1;
    site.access().SwapElements(site.owner, site.field, site.index, last);
    if (below(2) == 0) {
      site.access().RemoveLast(site.owner, site.field);
    }
  }

  std::int64_t integer() {
    constexpr std::array<int, 9> powers{7, 8, 15, 16, 24, 31, 32, 62, 63};
    if (below(3) != 0) {
      return static_cast<std::int64_t>(below(11)) - 3;
    }
    const std::uint64_t large = (std::uint64_t{1} << pick(powers)) + below(3) - 1;
    return static_cast<std::int64_t>(below(3) == 0 ? -large : large);
  }

  float real() {
    using Range = std::numeric_limits<float>;
    constexpr std::array special{Range::quiet_NaN(), Range::infinity(), -Range::infinity(),
                                 Range::max(),       Range::lowest(),   Range::denorm_min()};
    return below(3) == 0 ? pick(special)
                         : static_cast<float>(integer()) / pick(std::array{1.F, 4.F});
  }

  std::string poked(std::string bytes) {
    const auto poke = [&](auto value) {
      bytes.resize(std::max(bytes.size(), sizeof(value)));
      std::memcpy(&bytes[below(bytes.size() / sizeof(value)) * sizeof(value)], &value,
                  sizeof(value));
    };
    switch (below(3)) {
      case 0:
        poke(integer());
        break;
      case 1:
        poke(static_cast<std::int32_t>(integer()));
        break;
      default:
        poke(real());
    }
    return bytes;
  }

  std::string text_for(const Site& site) {
    static const Words ops = mapping_words(true);
    static const Words others = mapping_words(false);
    if (is_contents(site)) {
      return poked(site.text());
    }
    if (is_op(site) || below(8) == 0) {
      return pick(is_op(site) || below(2) == 0 ? ops : others);
    }
    Words known{""};
    for (const Site& other : sites_) {
      if (other.holds(Field::CPPTYPE_STRING) &&
          (other.field == site.field || (site.is("input") && other.is("name")))) {
        known.push_back(other.text());
      }
    }
    return pick(std::array{"", "", "", "", "", "^"}) + pick(known) +
           pick(std::array{"", "", "", "", "", ":1"});
  }

  void set_message(const Site& site) {
    std::vector<Site> models = sites_;
    std::erase_if(models, [&](const Site& other) {
      return other.field->message_type() != site.field->message_type();
    });
    std::unique_ptr<Message> copy;
    if (!models.empty()) {
      const Message& model = *pick(models).message();
      copy.reset(model.New());
      copy->CopyFrom(model);
    }
    const bool appends =
        site.index >= 0 && site.index == site.access().FieldSize(*site.owner, site.field);
    Message* target = appends ? site.access().AddMessage(site.owner, site.field) : site.message();
    if (copy) {
      target->CopyFrom(*copy);
    }
  }

  void set(const Site& site) {
    using Access = google::protobuf::Reflection;
    constexpr std::size_t type_codes = 27;
    const bool is_type = site.is("data_type") || site.is("elem_type");
    switch (site.field->cpp_type()) {
      case Field::CPPTYPE_INT32:
        return site.store(&Access::SetInt32, &Access::SetRepeatedInt32, &Access::AddInt32,
                          static_cast<std::int32_t>(is_type ? below(type_codes) : integer()));
      case Field::CPPTYPE_INT64:
        return site.store(&Access::SetInt64, &Access::SetRepeatedInt64, &Access::AddInt64,
                          integer());
      case Field::CPPTYPE_FLOAT:
        return site.store(&Access::SetFloat, &Access::SetRepeatedFloat, &Access::AddFloat, real());
      case Field::CPPTYPE_DOUBLE:
        return site.store(&Access::SetDouble, &Access::SetRepeatedDouble, &Access::AddDouble,
                          real());
      case Field::CPPTYPE_BOOL:
        return site.store(&Access::SetBool, &Access::SetRepeatedBool, &Access::AddBool,
                          below(2) == 0);
      case Field::CPPTYPE_ENUM: {
        const auto& values = *site.field->enum_type();
        const std::size_t choice = below(std::min<std::size_t>(values.value_count(), type_codes));
        return site.store(&Access::SetEnum, &Access::SetRepeatedEnum, &Access::AddEnum,
                          values.value(static_cast<int>(choice)));
      }
      case Field::CPPTYPE_STRING:
        return site.store(text_for(site));
      case Field::CPPTYPE_MESSAGE:
        return set_message(site);
      default:
        return;
    }
  }

  std::mt19937 random_;
  std::vector<Site> sites_;
};

std::string_view view_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// 0 if it does not fit.
std::size_t write_model(Message& model, Mutator& mutator, std::uint8_t* data,
                        std::size_t capacity) {
  for (const Site& site : sites_in(model)) {
    if ((site.is("raw_data") || site.is("tensor_content")) && mutator.below(16) != 0) {
      refit(site);
    }
  }
  const std::size_t size = model.ByteSizeLong();
  return size <= capacity && model.SerializeToArray(data, static_cast<int>(size)) ? size : 0;
}

}  // namespace
}  // namespace opdock::fuzz

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t capacity, unsigned seed) {
  using namespace opdock::fuzz;
  Mutator mutator(seed);
  const auto model = mutator.below(12) != 0 ? parse_model(view_of(data, size)) : nullptr;
  if (!model) {
    return LLVMFuzzerMutate(data, size, capacity);
  }
  mutator.mutate(*model);
  return write_model(*model, mutator, data, capacity);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size,
                                                 const std::uint8_t* other, std::size_t other_size,
                                                 std::uint8_t* result, std::size_t capacity,
                                                 unsigned seed) {
  using namespace opdock::fuzz;
  Mutator mutator(seed);
  const auto model = mutator.below(4) == 0 ? parse_model(view_of(data, size)) : nullptr;
  const auto donor = model ? parse_model(view_of(other, other_size)) : nullptr;
  if (!donor) {
    return 0;
  }
  mutator.graft(*model, *donor);
  return write_model(*model, mutator, result, capacity);
}
