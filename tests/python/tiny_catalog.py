"""Models on which the network benchmark takes seconds."""

import torch
from torch import nn
from workloads import Model, images, speech


class Misexported(nn.Conv1d):
    def forward(self, x):
        return super().forward(x) * (2 if torch.jit.is_tracing() else 1)


def picture():
    return nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU())


def voice():
    return nn.Sequential(nn.Conv1d(4, 4, 5, padding=2), nn.Tanh(), nn.ConvTranspose1d(4, 1, 4, 2, 1))


MODELS = {
    "picture": Model(picture, images(scale=0.05)),
    "voice": Model(voice, speech(4)),
    "misexported": Model(lambda: Misexported(4, 4, 3), speech(4)),
}
