"""The networks that take images. Needs PyTorch."""

from collections.abc import Callable
from typing import Any

import timm
import torch
import torchvision
import transformers
from detector import Detector
from network import Network, calibrated

IMAGE_AXES = {0: "batch", 2: "height", 3: "width"}


def resnet50() -> Network:
    layers = timm.create_model("timm/resnet50.a1_in1k", pretrained=True)
    return Network(layers, {"input": (torch.zeros(1, 3, 224, 224), {})}, ["logits"])


def classifier(name: str) -> Network:
    layers = timm.create_model(f"timm/{name}", pretrained=True)
    return Network(layers, {"input": (torch.zeros(2, 3, 224, 224), IMAGE_AXES)}, ["logits"])


def untrained_classifier(layers: Any) -> Network:
    inputs = {"input": (torch.randn(4, 3, 224, 224), IMAGE_AXES)}
    return calibrated(Network(layers, inputs, ["logits"]))


def double_convolution(inputs: int, outputs: int) -> Any:
    layers = []
    for width in (inputs, outputs):
        convolution = torch.nn.Conv2d(width, outputs, 3, padding=1, bias=False)
        layers += [convolution, torch.nn.BatchNorm2d(outputs), torch.nn.ReLU()]
    return torch.nn.Sequential(*layers)


def unet() -> Network:
    """Upsamples in both of the usual ways, and pads to the skip connection for odd sizes."""
    nn = torch.nn
    down = [double_convolution(*widths) for widths in [(3, 16), (16, 32), (32, 64), (64, 128)]]
    enlarge = [
        nn.ConvTranspose2d(128, 64, 2, stride=2),
        nn.Sequential(nn.Upsample(scale_factor=2, mode="bilinear"), nn.Conv2d(64, 32, 1)),
        nn.ConvTranspose2d(32, 16, 2, stride=2),
    ]
    up = [double_convolution(2 * width, width) for width in (64, 32, 16)]
    head = nn.Conv2d(16, 2, 1)

    def forward(image: Any) -> Any:
        skips = [down[0](image)]
        for block in down[1:]:
            skips.append(block(nn.functional.max_pool2d(skips[-1], 2)))
        features = skips.pop()
        for upsample, block, skip in zip(enlarge, up, reversed(skips), strict=True):
            features = upsample(features)
            margins = [0, skip.size(3) - features.size(3), 0, skip.size(2) - features.size(2)]
            features = block(torch.cat([skip, nn.functional.pad(features, margins)], dim=1))
        return head(features)

    layers = nn.ModuleList([*down, *enlarge, *up, head])
    inputs = {"input": (torch.randn(2, 3, 64, 96), IMAGE_AXES)}
    return calibrated(Network(layers, inputs, ["mask"], forward))


def deeplab() -> Network:
    layers = torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None)
    inputs = {"input": (torch.randn(4, 3, 192, 192), IMAGE_AXES)}
    return calibrated(Network(layers, inputs, ["mask"], lambda image: layers(image)["out"]))


def segformer() -> Network:
    layers = transformers.SegformerForSemanticSegmentation(
        transformers.SegformerConfig(num_labels=150)
    )
    inputs = {"input": (torch.randn(2, 3, 128, 128), IMAGE_AXES)}
    return calibrated(Network(layers, inputs, ["mask"], lambda image: layers(image).logits))


def transformer_classifier(name: str) -> Network:
    layers = transformers.AutoModelForImageClassification.from_pretrained(name)
    inputs = {"input": (torch.zeros(2, 3, 224, 224), {0: "batch"})}
    return Network(layers, inputs, ["logits"], lambda image: layers(image).logits)


def detr() -> Network:
    layers = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")

    def forward(image: Any) -> Any:
        result = layers(image)
        return result.logits, result.pred_boxes

    inputs = {"input": (torch.zeros(2, 3, 128, 160), IMAGE_AXES)}
    return Network(layers, inputs, ["logits", "boxes"], forward)


def yolo() -> Network:
    return calibrated(Network(Detector(), {"input": (torch.randn(1, 3, 640, 640), {})}, ["boxes"]))


IMAGE_NETWORKS: dict[str, Callable[[], Network]] = {
    "resnet50": resnet50,
    "mobilenetv2": lambda: untrained_classifier(timm.create_model("mobilenetv2_100")),
    "mobilenetv3": lambda: classifier("mobilenetv3_large_100.ra_in1k"),
    "efficientnet_b0": lambda: untrained_classifier(timm.create_model("efficientnet_b0")),
    "convnext": lambda: classifier("convnext_tiny.fb_in1k"),
    "densenet": lambda: untrained_classifier(torchvision.models.densenet121()),
    "shufflenet": lambda: untrained_classifier(torchvision.models.shufflenet_v2_x1_0()),
    "vit": lambda: transformer_classifier("google/vit-base-patch16-224"),
    "swin": lambda: transformer_classifier("microsoft/swin-tiny-patch4-window7-224"),
    "unet": unet,
    "deeplab": deeplab,
    "segformer": segformer,
    "detr": detr,
    "yolo": yolo,
}
