// Reductions, running sums and products, and the losses.
#include "case_builders.hpp"

namespace opdock::test {
namespace {

/// Rows with no zero, one, and two.
Operand rows_with_zeros() { return varying_at({3, 3}, {2, -3, 0.5, 1.5, 0, -2, 0, 4, 0}); }

const GradientTable reduction_table("reductions", [] {
  const Operand cube = varying({2, 3, 2});
  const Operand zeros = varying_list({0, 0});
  GradientCases rows{
      {"reduce", {rows_with_zeros()}, {{"kind", "prod"}, {"axes", Shape{1}}}},
      giving({"reduce", {varying_list({3, 1, 3})}, {{"kind", "max"}}}, {{0.5, 0, 0.5}}),
      giving({"reduce", {varying_list({-endless, 1})}, {{"kind", "min"}}}, {{1, 0}}),
      giving({"onnx.Reduce", {zeros}, {{"kind", "l2"}}}, {{0, 0}}),
      giving({"onnx.Reduce", {varying_list({1e4, 1e4, -endless})}, {{"kind", "log_sum_exp"}}},
             {{0.5, 0.5, 0}}),
      giving({"lp_normalize", {zeros}}, {{1, 1}}),
      giving({"global_lp_pool", {varying_at({1, 1, 2}, {0, 0})}, {{"p", 3.0}}}, {{0, 0}}),
      giving({"mean_variance_norm", {zeros}, {{"axes", Shape{0}}}}, {{0, 0}}),
      giving({"norm2", {zeros}}, {{0, 0}}),
      giving({"std", {zeros}}, {{0, 0}}),
      giving({"euclidean", {zeros, zeros}}, {{0, 0}, {0, 0}}),
      {"global_pool", {cube}},
      {"flat_softmax", {cube}},
      {"tensorflow.Mean", {cube}, {{"axes", Shape{1}}}},
      as_factor({"arg_reduce", {cube}}),
  };
  for (const char* kind : {"sum", "mean", "max", "min", "prod"}) {
    rows.push_back({"reduce", {cube}, {{"kind", kind}}});
    rows.push_back({"reduce", {cube}, {{"kind", kind}, {"axes", Shape{-1, 0}}}});
    rows.push_back({"reduce", {cube}, {{"kind", kind}, {"axes", Shape{1}}, {"keep_dims", true}}});
    rows.push_back({"reduce", {varying({2})}, {{"kind", kind}, {"axes", Shape{}}}});
    rows.push_back({"reduce", {varying({0, 2})}, {{"kind", kind}, {"axes", Shape{1}}}});
  }
  for (const char* kind : {"l1", "l2", "sum_square", "log_sum", "log_sum_exp"}) {
    rows.push_back(
        {"onnx.Reduce", {varying({2, 3}, 0.5, 2)}, {{"kind", kind}, {"axes", Shape{1}}}});
  }
  for (const char* op : {"softmax", "logsoftmax"}) {
    rows.push_back({op, {cube}});
    rows.push_back({op, {cube}, {{"axis", 1}}});
    rows.push_back({op, {varying({})}});
  }
  for (const char* op : {"sum", "max", "min", "prod", "norm1", "norm2", "var", "std"}) {
    rows.push_back({op, {cube}, {{"dimensions", Shape{0, 1}}}});
  }
  for (const char* op : {"manhattan", "euclidean", "cosinesimilarity", "cosinedistance"}) {
    rows.push_back({op, {cube, cube}, {{"dimensions", Shape{1}}}});
  }
  return rows;
});

const GradientTable running_table("running_sums_and_products", [] {
  GradientCases rows{{"cumprod", {varying({9}, 0.5, 1.5)}}, {"cumprod", {varying({1})}}};
  for (const char* op : {"cumsum", "cumprod"}) {
    for (const bool exclusive : {false, true}) {
      for (const bool reverse : {false, true}) {
        rows.push_back(
            {op,
             {rows_with_zeros()},
             {{"axis", reverse ? -1 : 0}, {"exclusive", exclusive}, {"reverse", reverse}}});
      }
    }
  }
  return rows;
});

const GradientTable segment_table("segments", [] {
  const Operand values = fixed_integers({2, 3}, {0, 2, 2, 5, 1, 0});
  GradientCases rows{
      {"segment_reduce", {rows_with_zeros(), fixed_list({0, 0, 0})}, {{"kind", "prod"}}},
      giving(
          {"segment_reduce", {varying_list({2, 2, 2}), fixed_list({0, 0, 1})}, {{"kind", "max"}}},
          {{0.5, 0.5, 1}}),
      {"bincount", {values, fixed_integer(3), varying({2, 3})}},
      {"bincount", {values, fixed_integer(3), varying({2, 3})}, {{"by_row", true}}},
      {"bincount", {values, fixed_integer(3), varying({2, 3})}, {{"binary", true}}},
      as_factor(
          {"histogram", {varying({4}), fixed(Tensor::of<double>({2}, {0, 1})), fixed_integer(2)}}),
  };
  for (const char* kind : {"sum", "mean", "sqrt_n", "prod"}) {
    rows.push_back({"segment_reduce",
                    {varying({2, 2, 2}), fixed_integers({2, 2}, {2, -3, 0, 2}), fixed_integer(4)},
                    {{"kind", kind}, {"sorted", false}}});
  }
  for (const char* kind : {"mean", "max", "min"}) {
    rows.push_back({"segment_reduce", {varying({4, 2}), fed_list({0, 0, 2, 2})}, {{"kind", kind}}});
  }
  return rows;
});

const GradientTable nd4j_loss_table("losses", [] {
  const Operand shares = varying({2, 3}, 0.1F, 0.9F);
  const Operand ones = fixed(Tensor::of<double>({3}, {1, 1, 1}));
  const Properties summed{{"mode", "SUM"}};
  GradientCases rows{
      {"huber_loss", {varying({6}), varying({6})}, {{"delta", 0.5}}},
      {"sigm_cross_entropy_loss", {shares, shares}, {{"labelSmoothing", 0.2}}},
      {"softmax_cross_entropy_loss", {shares, shares}, {{"labelSmoothing", 0.2}}},
      {"sparse_softmax_cross_entropy", {varying({2, 3}), fed_list({2, 0})}, {}, 2},
      from_tensorflow("SoftmaxCrossEntropyWithLogits",
                      {"logsoftmax", {varying({2, 3}), shares}, {}, 2}),
      giving({"sigm_cross_entropy_loss", {ones, varying_list({-1e4, 0, 1e4})}, summed},
             {{-1, -0.5, 0}}),
      giving({"softmax_cross_entropy_loss", {ones, varying_list({-1e4, 0, 1e4})}}, {{-1, -1, 2}}),
      giving({"huber_loss", {ones, varying_list({0, 1, 2})}, summed}, {{-1, 0, 1}}),
      giving({"xent", {ones, varying_list({0, 0.5, 1})}}, {{0, -2, 0}}),
      giving({"mse", {ones, varying({3}), fixed_number(0)}}, {{0, 0, 0}}),
      giving({"cosine_proximity", {fixed(Tensor::of<double>({1}, {1})), varying_list({0})}},
             {{-1e5}}),
  };
  for (const char* op :
       {"l1", "l2", "mean_absolute_error", "mse", "mean_absolute_percentage_error",
        "mean_squared_logarithmic_error", "xent", "mcxent", "kl_divergence", "poisson", "hinge",
        "squared_hinge", "cosine_proximity", "absolute_difference_loss", "mean_sqerr_loss",
        "log_loss", "hinge_loss", "cosine_distance_loss", "mean_pairwssqerr_loss"}) {
    rows.push_back({op, {shares, shares}});
  }
  for (const char* mode : {"NONE", "SUM", "MEAN_BY_WEIGHT", "MEAN_BY_COUNT"}) {
    rows.push_back({"mse", {shares, shares, varying({2}, 0.5, 2)}, {{"mode", mode}}});
  }
  return rows;
});

}  // namespace
}  // namespace opdock::test
