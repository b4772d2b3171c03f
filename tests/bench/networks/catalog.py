"""The zoo: architectures that people serve, at their real layer sizes."""

from collections.abc import Callable
from typing import Any

import networks
import timm
import torch
import torchaudio
import torchvision
import transformers as hf
from torch import Tensor, nn
from transformers.models.qwen2_5_omni import configuration_qwen2_5_omni, modeling_qwen2_5_omni
from workloads import Model, images, lines, speech


class Part(nn.Module):
    """The part of a model that is served: `call(model, x)`."""

    def __init__(self, model: nn.Module, call: Callable[[Any, Tensor], Any]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, x: Tensor) -> Any:
        return self.call(self.model, x)


def field(model: nn.Module, name: str = "last_hidden_state") -> nn.Module:
    return Part(model, lambda m, x: getattr(m(x), name))


def trunk(name: str) -> Any:
    return timm.create_model(name, num_classes=0, global_pool="")


def rt_detr() -> nn.Module:
    """Scores and boxes are each sorted, since rounding may reorder the queries."""

    def call(m: nn.Module, x: Tensor) -> tuple[Tensor, Tensor]:
        found = m(x)
        return found.logits.amax(2).sort().values, found.pred_boxes[..., 0].sort().values

    return Part(hf.RTDetrV2ForObjectDetection(hf.RTDetrV2Config()), call)


def hifigan() -> Any:
    config = hf.SpeechT5HifiGanConfig(
        upsample_rates=[8, 8, 2, 2], upsample_kernel_sizes=[16, 16, 4, 4], normalize_before=False
    )
    return hf.SpeechT5HifiGan(config)


def bigvgan() -> nn.Module:
    config = configuration_qwen2_5_omni.Qwen2_5OmniBigVGANConfig()
    return Part(modeling_qwen2_5_omni.Qwen2_5OmniToken2WavBigVGANModel(config), _bigvgan_on_device)


def _bigvgan_on_device(model: Any, x: Tensor) -> Any:
    x = model.conv_pre(x)
    count = model.num_residual_blocks
    for stage, (upsample,) in enumerate(model.ups):
        x = upsample(x)
        x = sum(block(x) for block in model.resblocks[stage * count : (stage + 1) * count]) / count
    return model.conv_post(model.activation_post(x)).clamp(-1, 1)


def _mimi_decode(model: Any, codes: Tensor) -> Any:
    x = model.upsample(model.quantizer.decode(codes)).transpose(1, 2)
    places = torch.arange(x.shape[1], device=x.device)
    back = places[:, None] - places
    window = ((back >= 0) & (back < model.config.sliding_window))[None, None]
    x = model.decoder_transformer(x, attention_mask=window, position_ids=places[None], use_cache=False)[0]
    return model.decoder(x.transpose(1, 2))


def mimi_decoder() -> nn.Module:
    return Part(hf.MimiModel(hf.MimiConfig()), _mimi_decode)


def wav2vec2() -> nn.Module:
    return field(hf.Wav2Vec2ForCTC(hf.Wav2Vec2Config()), "logits")


def ocr_detector() -> nn.Module:
    return field(hf.PPOCRV5MobileDetForObjectDetection(hf.PPOCRV5MobileDetConfig()))


def ocr_recogniser() -> nn.Module:
    return field(hf.PPOCRV5ServerRecForTextRecognition(hf.PPOCRV5ServerRecConfig()))


def parakeet() -> nn.Module:
    return field(
        hf.ParakeetEncoder(
            hf.ParakeetEncoderConfig(hidden_size=512, num_hidden_layers=17, intermediate_size=2048)
        )
    )


def vits() -> nn.Module:
    """With its noise scaled to zero, so that results can be compared."""
    return field(
        hf.VitsModel(hf.VitsConfig(noise_scale=0.0, noise_scale_duration=0.0, speaking_rate=0.5)), "waveform"
    )


def segformer() -> nn.Module:
    return field(hf.SegformerForSemanticSegmentation(hf.SegformerConfig(num_labels=150)), "logits")


def depth_anything() -> nn.Module:
    return Part(hf.DepthAnythingForDepthEstimation(hf.DepthAnythingConfig()), _depth_at_free_size)


def _depth_at_free_size(model: Any, x: Tensor) -> Any:
    features = model.neck(model.backbone(x).feature_maps, x.shape[2] // 14, x.shape[3] // 14)[-1]
    head = model.head
    enlarged = nn.functional.interpolate(
        head.conv1(features), x.shape[2:], mode="bilinear", align_corners=True
    )
    return head.conv3(head.activation1(head.conv2(enlarged)))


def raft() -> nn.Module:
    return Part(
        torchvision.models.optical_flow.raft_small(),
        lambda m, x: m(x[:, :3], x[:, 3:], num_flow_updates=4)[-1],
    )


MODELS = {
    "resnet50": Model(lambda: trunk("resnet50"), images()),
    "mobilenetv3": Model(lambda: torchvision.models.mobilenet_v3_large().features, images()),
    "efficientnet": Model(lambda: trunk("efficientnet_b0"), images()),
    "convnext": Model(lambda: trunk("convnext_tiny"), images()),
    "densenet": Model(lambda: trunk("densenet121"), images()),
    "yolo": Model(networks.Yolo, images(step=32)),
    "esrgan": Model(networks.Esrgan, images(scale=0.5)),
    "vae_decoder": Model(networks.vae_decoder, images(4, scale=1 / 8)),
    "segformer": Model(segformer, images()),
    "depth_anything": Model(depth_anything, images(step=14), needs_dynamo=True),
    "rt_detr": Model(rt_detr, images(step=32)),
    "raft": Model(raft, images(6, step=8)),
    "ocr_detector": Model(ocr_detector, images(step=32, scale=1.5)),
    "ocr_recogniser": Model(ocr_recogniser, lines(3, 48)),
    "crnn": Model(networks.Crnn, lines(1, 32)),
    "hifigan": Model(hifigan, speech(80, size_first=True)),
    "bigvgan": Model(bigvgan, speech(80)),
    "vocos": Model(networks.Vocos, speech(100)),
    "dac_decoder": Model(lambda: hf.DacModel(hf.DacConfig()).decoder, speech(1024)),
    "encodec_decoder": Model(lambda: hf.EncodecModel(hf.EncodecConfig()).decoder, speech(128, per_second=75)),
    "mimi_decoder": Model(mimi_decoder, speech(8, per_second=12.5, vocabulary=2048)),
    "conv_tasnet": Model(torchaudio.models.conv_tasnet_base, speech(1, per_second=8000, step=8)),
    "wav2vec2": Model(wav2vec2, speech(per_second=16000)),
    "parakeet": Model(parakeet, speech(80, per_second=100, size_first=True)),
    "vits": Model(vits, speech(per_second=14, vocabulary=38)),
}
