import timm
import torch

import shallowlib as sl

model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
model = model.to(memory_format=torch.channels_last)  # faster; so is model.cuda()
transform = timm.data.create_transform(224, interpolation="bicubic", crop_pct=1)
data = None  # SHALLOWLIB_DATA, else CIFAR-100; or the path of your images
stages = ["layer1", "layer2", "layer3", "layer4"]
for result in sl.analyze(model, stages, data, transform=transform, pool=2, precision="auto"):
    result.save(f"{result.layer}.npz")
