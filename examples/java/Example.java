import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.function.Consumer;
import java.util.function.Function;

/** Runs a model, and calls ops by their ND4J names. Usage: Example MODEL INPUT.npy */
public class Example implements AutoCloseable {
  private static final Opdock C = Opdock.C;

  private final Deque<Runnable> cleanups = new ArrayDeque<>();
  private final Pointer runtime =
      own(out -> C.opdock_runtime_new(null, out), C::opdock_runtime_free);

  public static void main(String[] arguments) {
    if (arguments.length != 2) {
      System.err.println("usage: Example MODEL INPUT.npy");
      System.exit(1);
    }
    try (Example example = new Example()) {
      example.classify(arguments[0], arguments[1]);
      example.callOps();
    }
  }

  private void classify(String path, String file) {
    Pointer model = own(out -> C.opdock_model_load(runtime, path, null, out), C::opdock_model_free);
    String[] names = {inputName(model)};
    Pointer[] inputs = {tensor(out -> C.opdock_model_load_input(model, names[0], file, out))};
    Pointer output = tensor(out -> C.opdock_model_run(model, names, inputs, 1, null, out, 1, null));

    Pointer largest = run(op(Opdock.INDEX_ACCUMULATION, "imax", output, null, null));
    System.out.println("class: " + (long) read(largest)[0]);
  }

  /** The first input that has no default. Older ONNX files list weights as inputs too. */
  private static String inputName(Pointer model) {
    for (long index = 0; ; index++) {
      Opdock.TensorInfo declared = new Opdock.TensorInfo();
      check(C.opdock_model_input(model, index, declared));
      if (declared.hasDefault == 0) {
        return declared.name.getString(0, "UTF-8");
      }
    }
  }

  /** As in ND4J, transforms and scalar ops overwrite x, and accumulations give a new tensor. */
  private void callOps() {
    Pointer x = create(new double[] {-1, 2, 3, -4}, 2, 2);
    Pointer y = create(new double[] {1, 1, 1, 1}, 2, 2);
    Pointer half = create(new double[] {0.5});
    Pointer two = create(new double[] {2});

    print("relu", run(op(Opdock.TRANSFORM, "relu", x, null, null)));
    print("mul_scalar", run(op(Opdock.SCALAR, "mul_scalar", x, null, half)));
    print("pow", run(op(Opdock.TRANSFORM, "pow", x, null, null, two)));
    print("sum", run(op(Opdock.ACCUMULATION, "sum", x, null, null), 1));
    print("manhattan", run(op(Opdock.ACCUMULATION, "manhattan", x, y, null)));
  }

  private Pointer op(
      int family, String name, Pointer x, Pointer y, Pointer scalar, Pointer... extra) {
    return own(
        out -> C.opdock_op_new_in_family(
            runtime, family, name, x, y, null, scalar, extra, extra.length, out),
        C::opdock_op_free);
  }

  private Pointer run(Pointer op, long... dimensions) {
    long[] along = dimensions.length > 0 ? dimensions : null;
    return tensor(out -> C.opdock_op_run(op, along, dimensions.length, out));
  }

  private Pointer create(double[] data, long... shape) {
    long bytes = (long) data.length * Double.BYTES;
    return tensor(out -> C.opdock_tensor_new(Opdock.FLOAT64, shape.length, shape, data, bytes, out));
  }

  private static double[] read(Pointer tensor) {
    Opdock.TensorInfo info = new Opdock.TensorInfo();
    check(C.opdock_tensor_describe(tensor, info));
    double[] data = new double[Math.toIntExact(info.elementCount)];
    check(C.opdock_tensor_read(tensor, Opdock.FLOAT64, data, (long) data.length * Double.BYTES));
    return data;
  }

  private static void print(String label, Pointer tensor) {
    System.out.println(label + ": " + Arrays.toString(read(tensor)));
  }

  private Pointer tensor(Function<PointerByReference, Pointer> call) {
    return own(call, C::opdock_tensor_free);
  }

  /** The handle that a call makes. It is freed by close. */
  private Pointer own(Function<PointerByReference, Pointer> call, Consumer<Pointer> free) {
    PointerByReference result = new PointerByReference();
    check(call.apply(result));
    Pointer handle = result.getValue();
    cleanups.push(() -> free.accept(handle));
    return handle;
  }

  private static void check(Pointer error) {
    if (error != null) {
      String code = C.opdock_error_code_name(C.opdock_error_code_of(error));
      String message = C.opdock_error_message(error);
      C.opdock_error_free(error);
      throw new IllegalStateException(code + ": " + message);
    }
  }

  @Override
  public void close() {
    while (!cleanups.isEmpty()) {
      cleanups.pop().run();
    }
  }
}
