import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.Structure;
import com.sun.jna.ptr.PointerByReference;
import java.util.Map;

/** The part of opdock/c_api.h that the example calls. Each handle is a Pointer, and size_t a long. */
public interface Opdock extends Library {
  Opdock C = Native.load("opdock_c", Opdock.class, Map.of(OPTION_STRING_ENCODING, "UTF-8"));

  int FLOAT64 = 2 | 64 << 8 | 1 << 16;

  int TRANSFORM = 1;
  int SCALAR = 2;
  int ACCUMULATION = 4;
  int INDEX_ACCUMULATION = 8;

  @Structure.FieldOrder({
    "size", "name", "dtype", "itemDtype", "rank", "hasDefault", "shape", "dimNames",
    "elementCount", "byteSize", "data"
  })
  class TensorInfo extends Structure {
    public long size;
    public Pointer name;
    public int dtype;
    public int itemDtype;
    public int rank;
    public int hasDefault;
    public Pointer shape;
    public Pointer dimNames;
    public long elementCount;
    public long byteSize;
    public Pointer data;

    public TensorInfo() {
      size = size();
    }
  }

  int opdock_error_code_of(Pointer error);
  String opdock_error_code_name(int code);
  String opdock_error_message(Pointer error);
  void opdock_error_free(Pointer error);

  Pointer opdock_runtime_new(Pointer config, PointerByReference runtime);
  void opdock_runtime_free(Pointer runtime);

  Pointer opdock_tensor_new(
      int dtype, int rank, long[] shape, double[] data, long byteSize, PointerByReference tensor);
  Pointer opdock_tensor_describe(Pointer tensor, TensorInfo info);
  Pointer opdock_tensor_read(Pointer tensor, int dtype, double[] data, long byteSize);
  void opdock_tensor_free(Pointer tensor);

  Pointer opdock_model_load(Pointer runtime, String path, Pointer options, PointerByReference model);
  Pointer opdock_model_input(Pointer model, long index, TensorInfo info);
  Pointer opdock_model_load_input(
      Pointer model, String name, String file, PointerByReference tensor);
  Pointer opdock_model_run(
      Pointer model, String[] inputNames, Pointer[] inputs, long inputCount,
      String[] outputNames, PointerByReference outputs, long outputCount, Pointer options);
  void opdock_model_free(Pointer model);

  Pointer opdock_op_new_in_family(
      Pointer runtime, int family, String name, Pointer x, Pointer y, Pointer z, Pointer argument,
      Pointer[] extra, long extraCount, PointerByReference op);
  Pointer opdock_op_run(
      Pointer op, long[] dimensions, long dimensionCount, PointerByReference result);
  void opdock_op_free(Pointer op);
}
