// TF-IDF: counts and weights the n-grams of a vocabulary in rows of strings or integers.
#include <algorithm>
#include <bit>
#include <memory>
#include <opdock/kernels/buffer.hpp>
#include <opdock/kernels/work_limits.hpp>
#include <opdock/registration.hpp>
#include <opdock/shapes/sizes.hpp>
#include <unordered_map>

namespace opdock::dialects {
namespace {

/// The edges of a trie, in a hash table with open addressing. Node 0 is the root, and no child.
class TrieEdges {
 public:
  explicit TrieEdges(std::size_t most)
      : slots_(std::bit_ceil((4 * most) + 2)), shift_(std::countl_zero(slots_.size()) + 1) {}

  std::size_t child(std::size_t parent, std::int64_t token) const {
    return slots_[slot_of(parent, token)].child;
  }
  void add(std::size_t parent, std::int64_t token, std::size_t child) {
    slots_[slot_of(parent, token)] = {parent, token, child};
  }

 private:
  struct Edge {
    std::size_t parent = 0;
    std::int64_t token = 0;
    std::size_t child = 0;
  };

  std::size_t slot_of(std::size_t parent, std::int64_t token) const {
    constexpr std::uint64_t golden = 0x9E3779B97F4A7C15;
    std::size_t slot = ((static_cast<std::uint64_t>(token) + (parent * golden)) * golden) >> shift_;
    while (slots_[slot].child != 0 &&
           (slots_[slot].parent != parent || slots_[slot].token != token)) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slot;
  }

  Buffer<Edge> slots_;
  unsigned shift_;
};

TensorView ngram_pool(const PropertyReader& node) {
  require(node.has("pool_strings") != node.has("pool_int64s"),
          "it needs either pool_strings or pool_int64s");
  return node.property<TensorView>(node.has("pool_strings") ? "pool_strings" : "pool_int64s");
}

std::int64_t column_count(const PropertyReader& node) {
  const auto columns = node.property<Dims>("ngram_indexes");
  require(!columns.empty(), "ngram_indexes is empty");
  return add_dims(std::ranges::max(columns), 1);
}

std::vector<float> ngram_weights(const PropertyReader& node, std::size_t count) {
  const bool weighted = node.property<std::string_view>("mode") != "TF" && node.has("weights");
  std::vector<float> weights =
      weighted ? node.property<std::vector<float>>("weights") : std::vector<float>(count, 1);
  require(weights.size() == count, "it has ", weights.size(), " weights for ", count, " n-grams");
  return weights;
}

/// A trie of the pool's n-grams.
class NgramCounter {
 public:
  explicit NgramCounter(const PropertyReader& node)
      : pool_(ngram_pool(node)),
        shortest_(node.property<std::int64_t>("min_gram_length")),
        longest_(node.property<std::int64_t>("max_gram_length")),
        max_skipped_(node.property<std::int64_t>("max_skip_count")),
        counts_once_(node.property<std::string_view>("mode") == "IDF"),
        edges_(pool_.size()) {
    for (std::int64_t at = 0; pool_.dtype() == DType::string && at < pool_.size(); ++at) {
      words_.try_emplace(pool_.string(at), at);
    }
    const Tensor pool = numbered(pool_);
    const auto starts = node.property<Dims>("ngram_counts");
    const auto columns = node.property<Dims>("ngram_indexes");
    const std::vector<float> weights = ngram_weights(node, columns.size());
    terms_.emplace_back();
    std::size_t added = 0;
    for (std::int64_t length = 1; length <= std::ssize(starts); ++length) {
      const std::int64_t begin = starts[length - 1];
      const std::int64_t end = length < std::ssize(starts) ? starts[length] : pool_.size();
      require(begin <= end && end <= pool_.size() && (end - begin) % length == 0,
              "ngram_counts does not divide the pool into ", length, "-grams");
      for (std::int64_t start = begin; start < end; start += length) {
        require(added < columns.size(), "the pool has more n-grams than ngram_indexes has entries");
        add(pool.values<std::int64_t>().subspan(start, length), {columns[added], weights[added]});
        ++added;
      }
    }
  }

  /// The tokens as int64. A string becomes its first position in the pool, or else -1.
  Tensor numbered(TensorView tokens) const {
    if (tokens.dtype() != DType::string) {
      return tokens.cast(DType::int64);
    }
    Tensor numbers(DType::int64, tokens.shape());
    StopCheck stop;
    for (std::int64_t at = 0, count = tokens.size(); at < count; ++at) {
      stop.after(std::ssize(tokens.string(at)) + 1);
      const auto found = words_.find(tokens.string(at));
      numbers.data_as<std::int64_t>()[at] = found != words_.end() ? found->second : -1;
    }
    return numbers;
  }

  /// Adds to `counts` for the tokens from `begin` up to `end`.
  void count(const std::int64_t* tokens, std::int64_t begin, std::int64_t end,
             float* counts) const {
    StopCheck stop;
    for (std::int64_t skip = 0; skip <= std::min(max_skipped_, end - begin); ++skip) {
      // A single token is the same n-gram at every distance, and counts once.
      const std::int64_t shortest = skip == 0 ? shortest_ : std::max<std::int64_t>(shortest_, 2);
      for (std::int64_t start = begin; start < end; ++start) {
        std::size_t prefix = 0;
        for (std::int64_t at = start, length = 1; at < end && length <= longest_;
             at += skip + 1, ++length) {
          stop.after(1);
          prefix = edges_.child(prefix, tokens[at]);
          if (prefix == 0) {
            break;
          }
          if (const Term term = terms_[prefix]; length >= shortest && term.column != no_column) {
            counts[term.column] = term.weight + (counts_once_ ? 0 : counts[term.column]);
          }
        }
      }
    }
  }

 private:
  static constexpr std::int64_t no_column = -1;

  struct Term {
    std::int64_t column = no_column;
    float weight = 0;
  };

  void add(Dims ngram, Term term) {
    std::size_t prefix = 0;
    for (const std::int64_t token : ngram) {
      if (edges_.child(prefix, token) == 0) {
        edges_.add(prefix, token, terms_.size());
        terms_.emplace_back();
      }
      prefix = edges_.child(prefix, token);
    }
    require(terms_[prefix].column == no_column, "the pool lists a ", ngram.size(), "-gram twice");
    terms_[prefix] = term;
  }

  Tensor pool_;
  std::int64_t shortest_;
  std::int64_t longest_;
  std::int64_t max_skipped_;
  bool counts_once_;
  std::unordered_map<std::string_view, std::int64_t> words_;
  TrieEdges edges_;
  /// For each node of the trie, of which the first is the root.
  std::vector<Term> terms_;
};

void infer_ngram_counts(const Inference& node) {
  require(node.property<std::int64_t>("min_gram_length") <=
              node.property<std::int64_t>("max_gram_length"),
          "min_gram_length exceeds max_gram_length");
  const DType pool = ngram_pool(node).dtype();
  require(pool == DType::string ? node.dtype(0) == pool : is_integer(node.dtype(0)),
          "the pool holds ", pool, ", but the input is ", node.dtype(0));
  node.set_output(0, DType::float32);
  Shape shape = node.shape(0);
  require(shape.size() == 1 || shape.size() == 2, "expected rank 1 or 2, but got shape ", shape);
  shape.back() = column_count(node);
  node.set_output(0, DType::float32, shape);
}

Plan plan_ngram_counts(const Inference& node) {
  return {[counter = std::make_shared<const NgramCounter>(node)](const Call& call) {
    const TensorView x = call.input(0);
    const Tensor tokens = counter->numbered(x);
    const std::int64_t length = x.dim(-1);
    const TensorView counts = call.output(0);
    const std::int64_t columns = counts.dim(-1);
    std::ranges::fill(counts.values<float>(), 0.0F);
    call.threads().parallel_for(
        counts.size() / columns, grain_for(16 * length), [&](std::int64_t begin, std::int64_t end) {
          for (std::int64_t row = begin; row < end; ++row) {
            counter->count(tokens.data<std::int64_t>(), row * length, (row + 1) * length,
                           counts.data<float>() + (row * columns));
          }
        });
  }};
}

}  // namespace

OPDOCK_REGISTER(tf_idf, registry) {
  OpBuilder& op = registry.op("onnx.TfIdfVectorizer",
                              "How often, or in IDF mode whether, each n-gram of a pool occurs in "
                              "each row, times its weight");
  op.required_property("mode", PropertyKind::string).one_of({"TF", "IDF", "TFIDF"});
  op.required_property("min_gram_length", PropertyKind::integer).at_least(1);
  op.required_property("max_gram_length", PropertyKind::integer).at_least(1);
  op.required_property("max_skip_count", PropertyKind::integer).at_least(0);
  op.required_property("ngram_counts", PropertyKind::integers).at_least(0);
  op.required_property("ngram_indexes", PropertyKind::integers).at_least(0);
  op.property("pool_int64s", PropertyKind::integers)
      .property("pool_strings", PropertyKind::strings)
      .property("weights", PropertyKind::reals)
      .infer(infer_ngram_counts)
      .plan(plan_ngram_counts);
}

}  // namespace opdock::dialects
