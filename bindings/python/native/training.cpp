// Fine-tuning. Python runs the loop over the steps, so its callback has no C++ frame below it.
#include <opdock/finetune.hpp>

#include "parts.hpp"
#include "unlocked_call.hpp"

namespace opdock::python {
namespace {

Dataset dataset_from(nb::handle data) {
  if (nb::isinstance<nb::str>(data)) {
    return std::filesystem::path(nb::cast<std::string>(data));
  }
  return nb::cast<Tensors>(data);
}

FinetuneOptions finetune_options_from(const nb::dict& fields) {
  FinetuneOptions options;
  const auto read = [&]<class T>(const char* key, T& value) { value = nb::cast<T>(fields[key]); };
  read("loss", options.loss);
  read("train", options.train);
  read("freeze", options.freeze);
  read("of", options.of);
  read("labels", options.labels);
  read("inputs", options.inputs);
  read("optimizer", options.optimizer);
  read("learning_rate", options.learning_rate);
  read("momentum", options.momentum);
  read("weight_decay", options.weight_decay);
  read("epochs", options.epochs);
  read("batch_size", options.batch_size);
  read("shuffle", options.shuffle);
  read("seed", options.seed);
  read("checkpoint_every", options.checkpoint_every);
  options.weights = nb::cast<std::optional<std::string>>(fields["weights"]);
  options.output = nb::cast<std::optional<std::string>>(fields["output"]);
  options.timeout = as_duration(nb::cast<std::optional<double>>(fields["timeout"]));
  for (const auto& [name, value] : nb::cast<Tensors>(fields["loss_properties"])) {
    options.loss_properties.push_back({name, value.clone()});
  }
  if (!fields["validation"].is_none()) {
    options.validation = dataset_from(fields["validation"]);
  }
  return options;
}

/// These two give the fields in the order of the dataclasses of _finetune.py.
nb::object score_fields(const std::optional<ValidationScore>& score) {
  if (!score) {
    return nb::none();
  }
  return nb::make_tuple(score->loss, score->accuracy(), score->correct, score->total);
}

nb::tuple progress_fields(const TrainingProgress& progress) {
  return nb::make_tuple(progress.epoch, progress.batch, progress.batch_count, progress.loss,
                        score_fields(progress.validation));
}

/// A Training whose runs signals and the interpreter's exit can cancel.
class StoppableTraining {
 public:
  StoppableTraining(const NamedModel& model, const nb::dict& fields) {
    const Dataset data = dataset_from(fields["data"]);
    FinetuneOptions options = finetune_options_from(fields);
    options.stop.cancelled = [this] { return cancelled_(); };
    unlocked([&] { training_.emplace(model.runtime, model.model, data, options); });
  }

  std::vector<std::string> warnings() const { return training_->plan().warnings; }
  bool is_done() const { return training_->is_done(); }

  nb::tuple step() {
    TrainingProgress progress;
    unlocked([&] { progress = training_->step(); });
    return progress_fields(progress);
  }

  void save() {
    without_gil([&] { training_->save(); });
  }

  nb::dict finish() {
    unlocked([&] { training_->finish(); });
    const FinetuneResult result = training_->result();
    nb::dict fields;
    fields["weights"] = result.weights;
    fields["trained"] = list_of(result.plan.trained, [](const auto& info) { return info.name; });
    fields["left_out"] = result.plan.left_out;
    fields["batch_size"] = result.plan.batch_size;
    fields["before"] = score_fields(result.plan.before);
    fields["epochs"] = list_of(result.epochs, progress_fields);
    fields["saved_steps"] = result.saved_steps;
    return fields;
  }

 private:
  void unlocked(const std::function<void()>& body) {
    stoppable(std::nullopt, nullptr, [&](Stop stop) {
      cancelled_ = std::move(stop.cancelled);
      body();
      return true;
    });
  }

  /// That of the call in progress.
  std::function<bool()> cancelled_;
  std::optional<Training> training_;
};

}  // namespace

void bind_training(nb::module_& module) {
  nb::class_<StoppableTraining>(module, "Training")
      .def(nb::init<const NamedModel&, const nb::dict&>())
      .def("warnings", &StoppableTraining::warnings)
      .def("is_done", &StoppableTraining::is_done)
      .def("step", &StoppableTraining::step)
      .def("save", &StoppableTraining::save)
      .def("finish", &StoppableTraining::finish);
}

}  // namespace opdock::python
