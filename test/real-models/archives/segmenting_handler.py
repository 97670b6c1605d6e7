from torchvision import transforms as T
from ts.torch_handler.image_segmenter import ImageSegmenter


class Segmenter(ImageSegmenter):
    image_processing = T.Compose([T.CenterCrop(200), T.Resize((24, 32)), T.ToTensor()])
