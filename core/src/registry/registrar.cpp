#include "registrar.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace opdock::core {
namespace {

/// Takes over the state first, so that it is destroyed whatever is wrong with the rest.
template <class T, class Raw>
std::shared_ptr<T> adopt_provided(const Raw* given, const PluginInfo& plugin) {
  auto item = std::make_shared<T>();
  item->raw = read_struct(given);
  item->state = adopt_state(item->raw);
  item->name = text_of(item->raw.name);
  item->plugin = plugin.name;
  return item;
}

void add_name(std::vector<std::string>& names, const std::string& name, const char* noun) {
  require(!name.empty(), "every ", noun, " needs a name");
  require(std::find(names.begin(), names.end(), name) == names.end(), "duplicate ", noun, " '",
          name, "': it is registered twice");
  names.push_back(name);
}

void check_op(const Op& op) {
  require(op.runs() || op.raw.decompose != nullptr, "it needs a kernel or a decomposition");
  require(!op.runs() || op.infers(), "its kernel needs shape inference");
  require(op.raw.min_inputs <= op.raw.max_inputs && op.raw.min_outputs <= op.raw.max_outputs &&
              op.raw.max_outputs > 0,
          "its numbers of inputs or outputs are not valid");
  if (op.kernel && (op.kernel->raw.map != nullptr || op.kernel->has(Trait::view))) {
    require(op.raw.max_outputs == 1 && op.raw.min_inputs > 0,
            "an elementwise op or a view needs an input, and has one output");
  }
}

PropertyMapping read_property_mapping(const opdock_property_mapping* given) {
  const opdock_property_mapping raw = read_struct(given);
  PropertyMapping entry;
  entry.property = text_of(raw.property);
  entry.attribute = text_of(raw.attribute);
  if (raw.input != nullptr) {
    entry.input = *raw.input;
  }
  if (raw.shape_axis != nullptr) {
    entry.shape_axis = *raw.shape_axis;
  }
  entry.adapter = text_of(raw.adapter);
  entry.adapter_parameters = PropertyReader(raw.adapter_parameters).properties();
  entry.fallback = TensorView(raw.fallback);
  return entry;
}

}  // namespace

bool Op::has_annotation(std::string_view annotation) const {
  return std::ranges::count(annotations, annotation, &NamedProperty::name) > 0;
}

void Op::validate(const PropertySet& properties) const {
  properties.check_complete();
  if (raw.validate != nullptr) {
    check_plugin(raw.validate(raw.state, properties.raw()));
  }
}

std::string_view family_name(std::uint32_t family) {
  // In the order of the OPDOCK_FAMILY bits.
  constexpr std::array names{"transform", "scalar", "accumulation", "index accumulation",
                             "broadcast", "loss",   "gradient",     "shape"};
  return names.at(static_cast<std::size_t>(std::countr_zero(family)));
}

OpInfo Op::info() const {
  OpInfo result{name,  summary, plugin, aliases, inputs, raw.min_outputs, raw.max_outputs,
                specs, {},      number};
  for (std::uint32_t family = 1; family <= OPDOCK_FAMILY_SHAPE; family <<= 1U) {
    if ((raw.families & family) != 0) {
      result.families.emplace_back(family_name(family));
    }
  }
  result.has_kernel = runs();
  result.has_decomposition = raw.decompose != nullptr;
  result.has_gradient = raw.gradient != nullptr;
  result.is_random = kernel && kernel->has(Trait::random);
  result.is_internal = raw.internal != 0;
  return result;
}

}  // namespace opdock::core

namespace core = opdock::core;

void opdock_registrar::add(const opdock_op* given) {
  const auto op = core::adopt_provided<core::Op>(given, info);
  if (op->raw.kernel != nullptr) {
    op->kernel = std::make_shared<core::OwnedKernel>(op->raw.kernel);
  }
  core::add_name(info.ops, op->name, "op");
  op->summary = core::text_of(op->raw.summary);
  op->aliases = core::names_of(op->raw.aliases);
  op->inputs = core::names_of(op->raw.input_names);
  op->annotations = opdock::PropertyReader(op->raw.annotations).properties();
  op->raw_annotations = opdock::detail::RawProperties(op->annotations);
  if (op->raw.number != nullptr) {
    op->number = *op->raw.number;
  }
  core::in_context([&] { return "op '" + op->name + "'"; },
                   [&] {
                     op->specs = core::read_specs(op->raw.properties);
                     op->specs.keeps_integers = op->has_annotation("exact_integers");
                     core::check_op(*op);
                   });
  ops.push_back(op);
}

void opdock_registrar::add(const opdock_mapping* given) {
  const opdock_mapping raw = core::read_struct(given);
  opdock::Mapping mapping(core::text_of(raw.framework), "", core::text_of(raw.to));
  mapping.domain = core::text_of(raw.domain);
  mapping.op = core::text_of(raw.op);
  opdock::require(!mapping.op.empty() && !mapping.to.empty(), "a mapping needs `op` and `to`");
  mapping.since = raw.since;
  mapping.until = raw.until;
  for (const opdock_property_mapping* entry : std::span(raw.properties, raw.property_count)) {
    mapping.properties.push_back(core::read_property_mapping(entry));
  }
  mapping.ignored_attributes = core::names_of(raw.ignored_attributes);
  mappings.push_back({std::move(mapping), info.name});
}

void opdock_registrar::add(const opdock_adapter* given) {
  const auto adapter = core::adopt_provided<core::Adapter>(given, info);
  core::add_name(info.adapters, adapter->name, "adapter");
  opdock::require(adapter->raw.adapt != nullptr, "adapter '", adapter->name, "' needs `adapt`");
  adapter->aliases = core::names_of(adapter->raw.aliases);
  adapter->specs = core::read_specs(adapter->raw.parameters);
  adapters.push_back(adapter);
}

void opdock_registrar::add(const opdock_importer* given) {
  const auto importer = core::adopt_provided<core::Importer>(given, info);
  core::add_name(info.importers, importer->name, "importer");
  opdock::require(importer->raw.probe != nullptr && importer->raw.load != nullptr, "importer '",
                  importer->name, "' needs `probe` and `load`");
  opdock::require((importer->raw.probe_memory == nullptr) == (importer->raw.load_memory == nullptr),
                  "importer '", importer->name,
                  "' needs both of `probe_memory` and `load_memory`, or neither");
  importer->specs = core::read_specs(importer->raw.options);
  importer->tensor_extension = core::text_of(importer->raw.tensor_extension);
  importers.push_back(importer);
}

void opdock_registrar::add(const opdock_pass* given) {
  const auto pass = core::adopt_provided<core::Pass>(given, info);
  core::add_name(info.passes, pass->name, "pass");
  opdock::require(pass->raw.run != nullptr, "pass '", pass->name, "' needs `run`");
  passes.push_back(pass);
}

void opdock_registrar::add(const opdock_backend* given) {
  const auto backend = core::adopt_provided<core::Backend>(given, info);
  core::add_name(info.backends, backend->name, "backend");
  opdock::require(backend->raw.start != nullptr, "backend '", backend->name, "' needs `start`");
  backend->specs = core::read_specs(backend->raw.options);
  backends.push_back(backend);
}
