#include "loaded_model.hpp"

#include <algorithm>
#include <optional>

#include "compile/compiler.hpp"
#include "graph/lowering.hpp"
#include "graph/unsupported.hpp"
#include "memory/storage.hpp"

namespace opdock {
namespace core {
namespace {

std::vector<std::string> names_in(const std::vector<TensorInfo>& infos) {
  std::vector<std::string> names;
  names.reserve(infos.size());
  for (const TensorInfo& info : infos) {
    names.push_back(info.name);
  }
  return names;
}

/// Enforces the declared dtype, rank and fixed sizes. A dtype or rank that the file leaves open is
/// taken from the tensor.
Type type_to_compile(const std::string& name, Type declared, TensorView tensor) {
  const Type actual = type_of(tensor);
  const auto refuse = [&](const char* what) {
    fail("input '", name, "' has the wrong ", what, ": expected ", declared, ", but got ", actual);
  };
  if (declared.dtype != DType::unknown && declared.dtype != actual.dtype) {
    refuse("dtype");
  }
  if (is_container(actual.dtype)) {
    Type type(actual.dtype, {unknown_dim});
    type.item_dtype = actual.item_dtype != DType::unknown ? actual.item_dtype : declared.item_dtype;
    return type;
  }
  if (!declared.ranked) {
    return {actual.dtype, Shape::filled(actual.shape.size(), unknown_dim)};
  }
  if (declared.shape.size() != actual.shape.size()) {
    refuse("rank");
  }
  if (!std::ranges::equal(declared.shape, actual.shape, may_equal)) {
    refuse("shape");
  }
  declared.dtype = actual.dtype;
  return declared;
}

/// Whether every tensor that is fed for it is compiled for this very type.
bool is_fully_declared(const Type& type) {
  return type.dtype != DType::unknown && type.ranked && !is_container(type.dtype);
}

template <class Port>
void sort_by_value(std::vector<Port>& ports) {
  std::ranges::sort(ports, {}, [](const Port& port) { return port.value->id; });
}

template <class Port>
IrValues values_of(const std::vector<Port>& ports) {
  IrValues values(ports.size());
  std::ranges::transform(ports, values.begin(), &Port::value);
  return values;
}

}  // namespace

LoadedModel::LoadedModel(std::shared_ptr<Context> context, std::string title,
                         const std::function<void(Ir&)>& fill)
    : context_(std::move(context)),
      title_(std::move(title)),
      imported_(*context_, Ir::Kind::imported) {
  std::optional<RunBudget> budget;
  if (RunBudget::current() == nullptr) {
    budget.emplace(limits());
  }
  as_error([&] { return title_; }, [&] { fill(imported_); });
  compiles_for_sizes_ = std::ranges::any_of(imported_.all_nodes(), &IrNode::is_for_gradients);
  for (const Port& input : imported_.inputs()) {
    inputs_.push_back(input.info);
  }
  for (const Port& output : imported_.outputs()) {
    if (outputs_by_name_.try_emplace(output.info.name, output.value).second) {
      outputs_.push_back(output.info);
      output_fetches_.push_back({output.value, output.info.name});
    }
  }
  sort_by_value(output_fetches_);
  const Feeds feeds = declared_feeds();
  if (!compiles_for_sizes_ && std::ranges::all_of(feeds, is_fully_declared, &Feed::type)) {
    usual_key_ = key_for(feeds, output_fetches_);
  }
}

const IrValue* LoadedModel::feedable(std::string_view name) const {
  const auto found = imported_.names().find(name);
  return found != imported_.names().end() && found->second->producer == nullptr ? found->second
                                                                                : nullptr;
}

const Type& LoadedModel::declared_type(const IrValue& value) const {
  return value.is_input ? imported_.inputs()[value.input_port].info.type : *value.type;
}

Type LoadedModel::input_type(std::string_view name) const {
  const IrValue* value = feedable(name);
  return value != nullptr ? declared_type(*value).without_contents() : Type();
}

LoadedModel::Feed LoadedModel::feed_for(const std::string& name, TensorView tensor) const {
  const IrValue* value = feedable(name);
  if (value == nullptr) {
    const std::string hint = suggestion(name, names_in(inputs_));
    fail("there is no input or weight '", name, "'", inputs_.empty() ? "; it takes none" : hint);
  }
  require(static_cast<bool>(tensor), "input '", name, "' is given no tensor");
  Type type = type_to_compile(name, declared_type(*value).without_contents(), tensor);
  if (compiles_for_sizes_ && !is_container(type.dtype)) {
    type.shape = tensor.shape();
  }
  return {value, std::move(type), tensor.raw()};
}

IrValue* LoadedModel::fetched(const std::string& name, const char* purpose) const {
  for (const NameMap<IrValue*>* names : {&outputs_by_name_, &imported_.names()}) {
    if (const auto found = names->find(name); found != names->end()) {
      return found->second;
    }
  }
  std::vector<std::string> known = names_in(outputs_);
  for (const auto& [other, value] : imported_.names()) {
    if (!outputs_by_name_.contains(other)) {
      known.push_back(other);
    }
  }
  fail("there is no tensor '", name, "'", purpose, suggestion(name, known));
}

LoadedModel::Feeds LoadedModel::declared_feeds() const {
  Feeds feeds;
  for (const Port& input : imported_.inputs()) {
    if (!input.default_value) {
      feeds.push_back({input.value, input.info.type});
    }
  }
  return feeds;
}

CacheKey LoadedModel::key_for(const Feeds& feeds, const Fetches& fetches) const {
  CacheKey key{std::ssize(feeds)};
  key.reserve(1 + (4 * feeds.size()) + fetches.size());
  for (const Feed& feed : feeds) {
    const opdock_type type = feed.type.raw();
    append_address(key, feed.value);
    append_type(key, &type, compiles_for_sizes_);
  }
  for (const Fetch& fetch : fetches) {
    append_address(key, fetch.value);
  }
  return key;
}

std::shared_ptr<const Program> LoadedModel::compile_for(
    const Feeds& feeds, const Fetches& fetches, const std::function<void()>& instantiated) const {
  Ir graph(*context_, Ir::Kind::typed);
  Bindings bound;
  for (const Feed& feed : feeds) {
    require(bound.emplace(feed.value, graph.add_input({"", feed.type, {}})).second,
            "one input is given twice, under two of its names");
  }
  for (IrValue* result : instantiate(imported_, graph, bound, values_of(fetches))) {
    graph.add_output({}, result);
  }
  instantiated();
  return compile(graph);
}

void LoadedModel::compile_usual(const Feeds& feeds) {
  has_tried_usual_ = true;
  try {
    usual_program_ = compile_for(feeds, output_fetches_, [&] { imported_.release_weights(); });
    usual_key_ = key_for(feeds, output_fetches_);
  } catch (const Error&) {
    if (!imported_.pins_weights()) {
      imported_.pin_weights();
    }
    throw;
  }
}

std::shared_ptr<const Program> LoadedModel::program_for(const Feeds& feeds,
                                                        const Fetches& fetches) {
  const CacheKey key = key_for(feeds, fetches);
  if (std::shared_ptr<const Program> found = programs_.find(key)) {
    return found;
  }
  const std::lock_guard lock(compiling_);
  const bool decides_usual = usual_key_.empty() && !compiles_for_sizes_ &&
                             std::ranges::all_of(feeds, &Feed::tensor) &&
                             values_of(fetches) == values_of(output_fetches_);
  if (decides_usual || (key == usual_key_ && !usual_program_)) {
    compile_usual(feeds);
  }
  std::shared_ptr<const Program> program = programs_.get(
      key, [&] { return key == usual_key_ ? usual_program_ : compile_for(feeds, fetches, [] {}); });
  // Otherwise a caller who only fetches other tensors would hold both the weights and their packed
  // copies.
  if (!has_tried_usual_ && !usual_key_.empty() && imported_.pins_weights() &&
      !program->placement().empty()) {
    try {
      compile_usual(declared_feeds());
    } catch (const Error&) {
      check_not_stopped();
    }
  }
  return program;
}

Tensors LoadedModel::run(const Tensors& inputs, const RunOptions& options) {
  Feeds feeds;
  feeds.reserve(inputs.size());
  for (const auto& [name, tensor] : inputs) {
    feeds.push_back(feed_for(name, tensor));
  }
  sort_by_value(feeds);
  std::vector<const opdock_tensor*> tensors(feeds.size());
  std::ranges::transform(feeds, tensors.begin(), &Feed::tensor);
  require(!options.fetch.empty() || !output_fetches_.empty(),
          "the model has no outputs, and no tensor is named to fetch");
  Fetches chosen;
  for (const std::string& name : options.fetch) {
    chosen.push_back({fetched(name), name});
  }
  sort_by_value(chosen);
  const Fetches& fetches = chosen.empty() ? output_fetches_ : chosen;
  std::vector<Tensor> results = program_for(feeds, fetches)->run(tensors, options.observer);
  Tensors named;
  for (std::size_t index = 0; index < results.size(); ++index) {
    named.emplace(fetches[index].name, unshared(std::move(results[index])));
  }
  return named;
}

Inspection LoadedModel::inspect() {
  Inspection inspection;
  inspection.ops = imported_.record->op_counts;
  inspection.unsupported = find_unsupported(imported_.nodes_for(imported_.output_values()));
  if (inspection.unsupported.empty()) {
    const std::shared_ptr<const Program> program = program_for(declared_feeds(), output_fetches_);
    inspection.placement = program->placement();
    inspection.steps = program->steps();
  }
  return inspection;
}

std::vector<NodeInfo> LoadedModel::nodes() {
  const std::vector<const std::string*> names = imported_.first_names();
  std::vector<NodeInfo> infos;
  const Origin* last = nullptr;
  for (const IrNode* node : imported_.all_nodes()) {
    const Origin* origin = node->operation.origin.get();
    for (const IrValue* output : node->outputs) {
      if (origin == nullptr || names[output->id] == nullptr) {
        continue;
      }
      if (std::exchange(last, origin) != origin) {
        infos.push_back({origin->name, origin->op, {}});
      }
      infos.back().outputs.push_back(*names[output->id]);
    }
  }
  return infos;
}

}  // namespace core

const std::vector<TensorInfo>& Model::inputs() const { return loaded_->inputs(); }
const std::vector<TensorInfo>& Model::outputs() const { return loaded_->outputs(); }

std::vector<NodeInfo> Model::nodes() const { return loaded_->nodes(); }

const std::map<std::string, std::string>& Model::metadata() const { return loaded_->metadata(); }
Type Model::input_type(std::string_view name) const { return loaded_->input_type(name); }

std::vector<std::filesystem::path> Model::files() const {
  std::vector<std::filesystem::path> paths;
  if (!loaded_->record().path.empty()) {
    paths.emplace_back(loaded_->record().path);
  }
  for (const auto& entry : loaded_->record().files) {
    if (entry.first != loaded_->record().path) {
      paths.emplace_back(entry.first);
    }
  }
  return paths;
}

Tensors Model::run(const Tensors& inputs, const RunOptions& options) const {
  return core::with_budget(loaded_->limits(), options.stop, [&] {
    core::RunBudget::current()->counters = &loaded_->counters();
    return core::as_error([&] { return loaded_->title(); },
                          [&] { return loaded_->run(inputs, options); });
  });
}

Inspection Model::inspect() const {
  const core::RunBudget budget(loaded_->limits());
  return core::as_error([&] { return loaded_->title(); }, [&] { return loaded_->inspect(); });
}

}  // namespace opdock
