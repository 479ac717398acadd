// Separable max and average pooling of a band of lines, in NCHW or NHWC.

template <bool Averages>
class BandPool {
 public:
  explicit BandPool(const PoolBand& band) : band_(band) {}

  HWY_INLINE void run() const {
    for (Index line = 0; line < band_.lines; ++line) {
      combine_rows(line);
    }
    for (Index line = 0; line < band_.lines; ++line) {
      float* from = band_.scratch + (line * band_.pitch);
      float* to = band_.output + (line * band_.output_pitch);
      const float divisor = Averages ? band_.slice_divisor * band_.row_divisors[line] : 1;
      if (band_.channels == 1 && band_.stride <= lanes) {
        combine_elements(from, divisor, to);
      } else {
        combine_pixels(from, divisor, to);
      }
    }
  }

 private:
  static HWY_INLINE Floats neutral() {
    return splat(neutral_of<float>(Averages ? Reduction::sum : Reduction::max));
  }

  static HWY_INLINE Floats combine(Floats x, Floats y) { return Averages ? x + y : larger(x, y); }

  /// Combines `Count` neighbouring vectors over some taps. Only the last may be partial.
  template <Index Count>
  static HWY_INLINE void add_taps(const float* from, Index taps, Index tap_step, Index last,
                                  Floats* results) {
    for (Index tap = 0; tap < taps; ++tap, from += tap_step) {
#pragma GCC unroll 4
      for (Index part = 0; part < Count; ++part) {
        results[part] =
            combine(results[part], load(from + (part * lanes), part + 1 < Count ? lanes : last));
      }
    }
  }

  /// Calls body<Count>(position, length of the last vector) on groups of vectors that cover a run.
  template <class Body>
  static HWY_INLINE void for_each_group(Index length, const Body& body) {
    Index done = 0;
    for (; done + (4 * lanes) <= length; done += 4 * lanes) {
      body.template operator()<4>(done, lanes);
    }
    const Index rest = length - done;
    if (rest > 3 * lanes) {
      body.template operator()<4>(done, rest - (3 * lanes));
    } else if (rest > 2 * lanes) {
      body.template operator()<3>(done, rest - (2 * lanes));
    } else if (rest > lanes) {
      body.template operator()<2>(done, rest - lanes);
    } else if (rest > 0) {
      body.template operator()<1>(done, rest);
    }
  }

  /// It stores whole vectors, from left to right.
  HWY_INLINE void combine_rows(Index line) const {
    const WindowTaps rows = band_.rows[line];
    float* to = band_.scratch + (line * band_.pitch);
    for (Index done = 0; done < band_.before; done += lanes) {
      store(neutral(), to + done);
    }
    to += band_.before;
    for_each_group(
        band_.inside, [&]<Index Count>(Index done, Index last) __attribute__((always_inline)) {
          Floats results[4] = {neutral(), neutral(), neutral(), neutral()};
          for (Index slice = 0; slice < band_.slices; ++slice) {
            add_taps<Count>(band_.input + (slice * band_.slice_step) + rows.offset + done,
                            rows.count, band_.row_step, last, results);
          }
#pragma GCC unroll 4
          for (Index part = 0; part < Count; ++part) {
            store(results[part], to + done + (part * lanes));
          }
        });
    for (Index done = 0; done < band_.after; done += lanes) {
      store(neutral(), to + band_.inside + done);
    }
  }

  /// Calls write(result, position, count) on each vector of a run of windows one element apart.
  template <class Write>
  HWY_INLINE void combine_run(const float* from, Index length, const Write& write) const {
    for_each_group(length, [&]<Index Count>(Index done, Index last) __attribute__((always_inline)) {
      Floats results[4];
#pragma GCC unroll 4
      for (Index part = 0; part < Count; ++part) {
        results[part] = load(from + done + (part * lanes));
      }
      add_taps<Count>(from + done + band_.tap_step, band_.taps - 1, band_.tap_step, lanes, results);
#pragma GCC unroll 4
      for (Index part = 0; part < Count; ++part) {
        write(results[part], done + (part * lanes), part + 1 < Count ? lanes : last);
      }
    });
  }

  /// A vector holds the channels of one pixel.
  HWY_INLINE void combine_pixels(const float* from, float divisor, float* to) const {
    for (Index pixel = 0; pixel < band_.pixels; ++pixel, to += band_.channels) {
      const float whole_divisor = Averages ? divisor * band_.pixel_divisors[pixel] : 1;
      combine_run(from + (pixel * band_.stride * band_.channels), band_.channels,
                  [&](Floats result, Index done, Index count) {
                    if constexpr (Averages) {
                      result = result / splat(whole_divisor);
                    }
                    store(result, to + done, count);
                  });
    }
  }

  /// A vector holds neighbouring pixels. With a stride, it computes every window and keeps some.
  HWY_INLINE void combine_elements(float* line, float divisor, float* to) const {
    const auto write = [&](Floats result, Index done, Index count) {
      if constexpr (Averages) {
        result = result / (splat(divisor) * load(band_.pixel_divisors + done, count));
      }
      store(result, to + done, count);
    };
    if (band_.stride == 1) {
      combine_run(line, band_.pixels, write);
      return;
    }
#if HWY_TARGET != HWY_SCALAR
    if (band_.stride == 2) {
      for (Index done = 0; done < band_.pixels; done += lanes) {
        Floats results[2] = {neutral(), neutral()};
        add_taps<2>(line + (2 * done), band_.taps, band_.tap_step, lanes, results);
        write(hn::ConcatEven(Tag<float>(), results[1], results[0]), done, band_.pixels - done);
      }
      return;
    }
#endif
    combine_run(line, ((band_.pixels - 1) * band_.stride) + 1,
                [&](Floats result, Index done, Index /*count*/) { store(result, line + done); });
    for (Index pixel = 0; pixel < band_.pixels; ++pixel) {
      to[pixel] = line[pixel * band_.stride];
    }
    for (Index done = 0; Averages && done < band_.pixels; done += lanes) {
      write(load(to + done, band_.pixels - done), done, band_.pixels - done);
    }
  }

  PoolBand band_;
};

template <bool Averages>
void pool_band(const PoolBand& band) {
  BandPool<Averages>(band).run();
}
