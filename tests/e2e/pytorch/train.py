"""Trains a small convolutional net to tell a horizontal bar from a vertical one, under noise."""

import json

import torch
from torch import nn


def pictures(count):
    labels = torch.randint(2, (count,))
    images = 0.3 * torch.randn(count, 1, 8, 8)
    images[torch.arange(count), 0, torch.randint(8, (count,))] += 1
    return torch.where(labels.view(-1, 1, 1, 1) == 1, images.mT, images), labels


torch.manual_seed(0)
net = nn.Sequential(
    nn.Conv2d(1, 8, 3, padding=1),
    nn.BatchNorm2d(8),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Conv2d(8, 8, 3, padding=1),
    nn.ReLU(),
    nn.AdaptiveAvgPool2d(1),
    nn.Flatten(),
    nn.Linear(8, 2),
)
optimizer = torch.optim.Adam(net.parameters(), lr=0.02)
losses = []
for _ in range(80):
    images, labels = pictures(32)
    loss = nn.functional.cross_entropy(net(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())

images, labels = pictures(256)
accuracy = (net.eval()(images).argmax(1) == labels).float().mean().item()
print(json.dumps({"first_loss": losses[0], "last_loss": losses[-1], "accuracy": accuracy}))
