// What the targets for protobuf formats tell the mutator.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace opdock::fuzz {

struct ModelFormat {
  /// Its folder of mappings, whose words are the ops and attributes to try.
  std::string framework;
  /// The full names of the messages that a file may hold.
  std::vector<std::string> messages;
  /// The bytes of an element, by the code of its type.
  std::vector<std::int64_t> element_sizes;
};

/// Each such target defines this.
const ModelFormat& model_format();

/// From the binary form, or from text. Null if it is neither. The classes are those that the
/// importer has registered, since a second copy of them would abort the process.
std::unique_ptr<google::protobuf::Message> parse_model(std::string_view bytes);

}  // namespace opdock::fuzz
