from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.mobilenetv2 import mobilenet_v2
from torchvision.ops import MultiScaleRoIAlign


class SmallDetector(FasterRCNN):
    def __init__(self):
        backbone = mobilenet_v2(width_mult=0.25).features[:5]
        backbone.out_channels = 8
        super().__init__(
            backbone,
            num_classes=3,
            min_size=64,
            max_size=96,
            rpn_anchor_generator=AnchorGenerator(((16, 32),), ((1.0,),)),
            box_roi_pool=MultiScaleRoIAlign(["0"], 3, 2),
            box_detections_per_img=3,
        )
