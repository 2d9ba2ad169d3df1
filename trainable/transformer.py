"""A small pretrained transformer, fine-tuned. It needs `pip install transformers`."""

from typing import Any

import torch
import transformers

from knobwise import Result, Trial

BATCH_SIZE = 16
MAX_PIECES = 128

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def fit(settings: dict[str, Any], trial: Trial) -> Result:
    torch.manual_seed(trial.seed)
    tokenizer = transformers.AutoTokenizer.from_pretrained(settings["checkpoint"])
    net = transformers.AutoModelForSequenceClassification.from_pretrained(
        settings["checkpoint"], num_labels=len(trial.classes), use_safetensors=True
    ).to(trial.device)

    def logits(texts: list[str]) -> torch.Tensor:
        options = {"padding": True, "truncation": True, "max_length": MAX_PIECES}
        return net(**tokenizer(texts, return_tensors="pt", **options).to(trial.device)).logits

    @torch.no_grad()
    def predict(texts: list[str]) -> torch.Tensor:
        net.eval()
        starts = range(0, len(texts), BATCH_SIZE)
        return torch.cat([logits(texts[at : at + BATCH_SIZE]) for at in starts]).softmax(1).cpu()

    steps = settings["epochs"] * -(-len(trial.train) // BATCH_SIZE)
    optimiser = torch.optim.AdamW(net.parameters(), lr=settings["learning_rate"], fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 10, steps)
    targets = torch.tensor(trial.train.targets, dtype=torch.long, device=trial.device)
    shuffler = torch.Generator().manual_seed(trial.seed)

    for epoch in range(1, settings["epochs"] + 1):
        net.train()
        for batch in torch.randperm(len(targets), generator=shuffler).split(BATCH_SIZE):
            optimiser.zero_grad()
            scores = logits([trial.train.texts[index] for index in batch])
            torch.nn.functional.cross_entropy(scores, targets[batch]).backward()
            optimiser.step()
            schedule.step()
        correct = predict(trial.validation.texts).argmax(1).numpy() == trial.validation.targets
        trial.log(epoch, validation_accuracy=100 * correct.mean())

    probabilities = predict(trial.test.texts).numpy()
    labels = [trial.classes[index] for index in probabilities.argmax(1)]
    return Result(labels, probabilities, parameters=net.num_parameters())


fit.defaults = {
    "checkpoint": "sentence-transformers/all-MiniLM-L6-v2",
    "learning_rate": 1e-4,
    "epochs": 2,
}
fit.gpu = True
