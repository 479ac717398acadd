#include "model_format.hpp"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/text_format.h>

#include <opdock/error.hpp>

namespace opdock::fuzz {

std::unique_ptr<google::protobuf::Message> parse_model(std::string_view bytes) {
  namespace protobuf = google::protobuf;
  const std::string source(bytes);
  const bool is_text = source.starts_with('#') || source.starts_with("node {");
  for (const std::string& name : model_format().messages) {
    const auto* type = protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(name);
    require(type != nullptr, "nothing has registered ", name);
    std::unique_ptr<protobuf::Message> model(
        protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
    protobuf::TextFormat::Parser parser;
    parser.AllowUnknownField(true);
    parser.SetRecursionLimit(100);
    if (is_text ? parser.ParseFromString(source, model.get()) : model->ParseFromString(source)) {
      return model;
    }
  }
  return nullptr;
}

}  // namespace opdock::fuzz
