#include "objective.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "batch_runner.hpp"
#include "run_deadline.hpp"
#include "text/numbers.hpp"
#include "weight_survey.hpp"

namespace opdock::toolkit {
namespace {

std::string predicted_name(const Model& model, const FinetuneOptions& options) {
  if (options.of) {
    return *options.of;
  }
  std::vector<std::string> names(model.outputs().size());
  std::ranges::transform(model.outputs(), names.begin(), &TensorInfo::name);
  require(names.size() == 1, model.files().empty() ? "" : model.files().front().native() + ": ",
          "the model has ", counted(names.size(), "output"), " (", joined(names), "): say with ",
          options.option_name("of"), " which the loss is of");
  return names.front();
}

bool is_loss(const OpInfo& op) { return std::ranges::count(op.families, "loss") > 0; }

Op make_loss(const Runtime& runtime, const FinetuneOptions& options) {
  // Listing the ops opens every plugin, so that is left for the error.
  if (const std::optional<OpInfo> op = find_op(runtime, options.loss); op && is_loss(*op)) {
    return runtime.factory().op(options.loss).set_properties(options.loss_properties);
  }
  std::vector<std::string> losses;
  for (const OpInfo& op : runtime.ops()) {
    if (is_loss(op)) {
      losses.push_back(op.name);
    }
  }
  fail("'", options.loss, "' is not a loss; the losses are ", joined(losses));
}

bool rows_sum_to_one(const std::vector<double>& numbers, std::int64_t length) {
  constexpr double tolerance = 1e-2;  // bfloat16 is that coarse
  for (auto row = numbers.begin(); row != numbers.end(); row += length) {
    if (std::abs(std::reduce(row, row + length) - 1) > tolerance) {
      return false;
    }
  }
  return true;
}

std::int64_t count_correct(const Tensor& predictions, const Tensor& indices) {
  const std::vector<double> numbers = predictions.to_vector<double>();
  const std::int64_t classes = predictions.dim(-1);
  std::int64_t correct = 0;
  auto row = numbers.begin();
  for (const std::int64_t index : indices.to_vector<std::int64_t>()) {
    correct += std::max_element(row, row + classes) - row == index ? 1 : 0;
    row += classes;
  }
  return correct;
}

}  // namespace

Objective::Objective(const Runtime& runtime, const Model& model, const FinetuneOptions& options,
                     const Examples& examples, const Batching& batching)
    : options_(options),
      output_(predicted_name(model, options)),
      loss_(make_loss(runtime, options)) {
  const Batch batch = cut_into_batches(first_rows(examples.count()), batching).front();
  // A copy, so that what it compiles is freed.
  const Tensor predictions = predict(model.with_weights({}), examples, batch);
  dtype_ = predictions.dtype();
  row_shape_ = predictions.shape().slice(1, predictions.rank());
  check_predictions(predictions);
  check_labels(examples);
  loss_of(labels_for(examples, Rows(batch.rows).first(batch.unpadded)), predictions);
}

std::string_view Objective::takes() const {
  const std::string& name = loss_name();
  if (name == "softmax_cross_entropy_loss" || name == "sigm_cross_entropy_loss") {
    return "logits";
  }
  const bool takes_probabilities =
      name == "mcxent" || name == "xent" || name == "log_loss" || name == "kl_divergence";
  return takes_probabilities ? "probabilities" : "";
}

void Objective::check_predictions(const Tensor& predictions) {
  const std::vector<double> numbers = predictions.to_vector<double>();
  const auto is_finite = [](double number) { return std::isfinite(number); };
  if (!std::ranges::all_of(numbers, is_finite)) {
    return;  // the first step reports its loss
  }
  constexpr double rounding = 1e-3;
  const auto [least, most] = std::ranges::minmax(numbers);
  const bool may_be_probabilities = least >= -rounding && most <= 1 + rounding;
  require(takes() != "probabilities" || may_be_probabilities, loss_name(),
          " takes probabilities, but '", output_, "' goes from ", fixed(least, 3), " to ",
          fixed(most, 3),
          ". For logits, use softmax_cross_entropy_loss or sigm_cross_entropy_loss");
  if (takes() == "logits" && may_be_probabilities && least < most) {
    const std::string mismatch =
        message(loss_name(), " takes logits, but '", output_,
                "' looks like probabilities. Use mcxent or xent, or name the logits with ",
                options_.option_name("of"));
    require(row_shape_.empty() || !rows_sum_to_one(numbers, row_shape_.back()), mismatch);
    warnings_.push_back(mismatch);
  }
}

Shape Objective::shape_for(std::int64_t count) const {
  Shape shape = row_shape_;
  shape.insert(0, count);
  return shape;
}

bool Objective::has_class_indices(const Examples& examples) const {
  if (!is_integer(examples.labels.dtype()) || row_shape_.empty() || row_shape_.back() < 2) {
    return false;
  }
  Shape with_one_column = shape_for(examples.count());
  with_one_column.back() = 1;
  const Shape shape = examples.labels.shape();
  return shape == with_one_column || shape == with_one_column.slice(0, row_shape_.size());
}

void Objective::check_labels(const Examples& examples) const {
  const Tensor& labels = examples.labels;
  const Shape dense = shape_for(examples.count());
  require(is_convertible(labels.dtype()), examples.source, ": the labels '", examples.label_key,
          "' must be numbers, not ", labels.dtype());
  if (has_class_indices(examples)) {
    check_class_indices(examples);
  } else if (labels.shape() != dense) {
    const bool has_classes = !row_shape_.empty() && row_shape_.back() > 1;
    fail(examples.source, ": the labels '", examples.label_key, "' are ", labels.dtype(),
         labels.shape(), ", but to fit '", output_, "' they must have shape ", dense,
         has_classes
             ? message(", or be integer class indices of shape ", dense.slice(0, row_shape_.size()))
             : "");
  }
}

void Objective::check_class_indices(const Examples& examples) const {
  const std::vector<std::int64_t> indices = examples.labels.to_vector<std::int64_t>();
  const std::int64_t classes = row_shape_.back();
  const auto stray = std::ranges::find_if(
      indices, [&](std::int64_t index) { return index < 0 || index >= classes; });
  if (stray != indices.end()) {
    fail(examples.source, ": example ",
         (stray - indices.begin()) / (examples.labels.size() / examples.count()), " has the label ",
         *stray, ", but '", output_, "' has the classes 0 to ", classes - 1);
  }
}

Tensor Objective::labels_for(const Examples& examples, Rows rows) const {
  const Tensor taken = take_rows(examples.labels, rows);
  if (!has_class_indices(examples)) {
    return taken.cast(dtype_);
  }
  const Tensor one_hot(DType::float32, shape_for(std::ssize(rows)));
  const bool takes_signs = loss_name() == "hinge" || loss_name() == "squared_hinge";
  std::ranges::fill(one_hot.values<float>(), takes_signs ? -1.0F : 0.0F);
  auto* row = one_hot.data<float>();
  for (const std::int64_t index : taken.to_vector<std::int64_t>()) {
    row[index] = 1;
    row += row_shape_.back();
  }
  return one_hot.cast(dtype_);
}

Value Objective::add_loss(Value predictions, Value labels) const {
  return labels.graph().add(loss_name(), {labels, predictions.apply("cast", {{"to", dtype_}})},
                            loss_.properties());
}

Tensor Objective::predict(const Model& model, const Examples& examples, const Batch& batch) const {
  const RunOptions options{.fetch = {output_},
                           .stop = with_timeout(options_.stop, options_.timeout)};
  const Tensor all = BatchRunner(model).run(examples.inputs_for(batch.rows), options).at(output_);
  require(is_float(all.dtype()) && all.rank() > 0 && all.dim(0) == std::ssize(batch.rows) &&
              all.size() > 0,
          "a loss needs floats with a row for each example, but in a batch of ", batch.rows.size(),
          " '", output_, "' is ", all.dtype(), all.shape());
  return take_rows(all, first_rows(batch.unpadded)).cast(training_dtype(all.dtype()));
}

double Objective::loss_of(const Tensor& labels, const Tensor& predictions) const {
  const Tensor loss = Op(loss_).bind({labels, predictions}).run();
  require(loss.size() == 1, loss_name(), " must give one number to train by, but gives shape ",
          loss.shape());
  return loss.scalar<double>();
}

ValidationScore Objective::score(const Model& model, const Examples& examples,
                                 const Batching& batching,
                                 const std::function<void()>& before_batch) const {
  ValidationScore score;
  for (const Batch& batch : cut_into_batches(first_rows(examples.count()), batching)) {
    before_batch();
    const Rows unpadded = Rows(batch.rows).first(batch.unpadded);
    const Tensor predictions = predict(model, examples, batch);
    const double share =
        static_cast<double>(batch.unpadded) / static_cast<double>(examples.count());
    score.loss += share * loss_of(labels_for(examples, unpadded), predictions);
    if (has_class_indices(examples)) {
      const Tensor indices = take_rows(examples.labels, unpadded);
      score.correct += count_correct(predictions, indices);
      score.total += indices.size();
    }
  }
  require(std::isfinite(score.loss), "the loss on ", examples.source, " is ",
          std::isnan(score.loss) ? "NaN" : "infinite");
  return score;
}

}  // namespace opdock::toolkit
