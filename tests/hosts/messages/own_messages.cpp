// The part of a host program that uses its own messages.
#include "graph.pb.h"
#include "onnx/onnx.pb.h"

extern "C" bool own_messages_work() {
  onnx::ModelProto model;
  model.set_remark("mine");
  tensorflow::GraphDef graph;
  const auto* pool = google::protobuf::DescriptorPool::generated_pool();
  return graph.ParseFromString(model.SerializeAsString()) && graph.remark() == "mine" &&
         pool->FindMessageTypeByName("onnx.ModelProto") == onnx::ModelProto::descriptor() &&
         pool->FindMessageTypeByName("tensorflow.GraphDef") == tensorflow::GraphDef::descriptor();
}
