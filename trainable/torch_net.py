"""A small PyTorch net: the mean of a text's word vectors, then one hidden layer."""

import copy
from typing import Any

import torch
from torch import nn

from knobwise import Result, Trial

BATCH_SIZE = 32


def fit(settings: dict[str, Any], trial: Trial) -> Result:
    torch.manual_seed(trial.seed)
    table = torch.from_numpy(trial.vectors().table)
    net = nn.Sequential(
        nn.EmbeddingBag.from_pretrained(table, freeze=settings["static"], padding_idx=0),
        nn.Linear(table.shape[1], settings["hidden"]),
        nn.ReLU(),
        nn.Dropout(settings["dropout"]),
        nn.Linear(settings["hidden"], len(trial.classes)),
    ).to(trial.device)
    optimiser = torch.optim.Adam(net.parameters(), lr=settings["learning_rate"], fused=True)
    train, validation, test = (
        torch.from_numpy(part.tokens.padded()).to(trial.device)  # (texts, longest)
        for part in (trial.train, trial.validation, trial.test)
    )
    targets = torch.tensor(trial.train.targets, dtype=torch.long, device=trial.device)
    # A stream of its own, so that every config sees the same batches and pairs well.
    shuffler = torch.Generator().manual_seed(trial.seed)

    best_accuracy, best_epoch, best_net = -1.0, 0, net
    for epoch in range(1, settings["epochs"] + 1):
        net.train()
        for batch in torch.randperm(len(train), generator=shuffler).split(BATCH_SIZE):
            optimiser.zero_grad()
            nn.functional.cross_entropy(net(train[batch]), targets[batch]).backward()
            optimiser.step()
        accuracy = (predict(net, validation).argmax(1).numpy() == trial.validation.targets).mean()
        trial.log(epoch, validation_accuracy=100 * accuracy)
        if accuracy >= best_accuracy:
            best_accuracy, best_epoch, best_net = accuracy, epoch, copy.deepcopy(net)

    probabilities = predict(best_net, test).numpy()
    return Result(
        [trial.classes[index] for index in probabilities.argmax(1)],
        probabilities,
        parameters=sum(weights.numel() for weights in net.parameters() if weights.requires_grad),
        best_epoch=best_epoch,
    )


fit.defaults = {
    "vectors": "random",
    "static": False,
    "hidden": 100,
    "dropout": 0.3,
    "learning_rate": 0.003,
    "epochs": 5,
}
fit.gpu = True


@torch.no_grad()
def predict(net: nn.Module, tokens: torch.Tensor) -> torch.Tensor:
    return net.eval()(tokens).softmax(1).cpu()
