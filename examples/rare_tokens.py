"""Rare tokens in a language model: the forecast, the alarm, the fix and the loss won back.

`python examples/rare_tokens.py FIGURE.png` takes about three minutes on one core. It needs torch.
The model predicts the next word of the docstrings in Python's standard library.
"""

import re
import sys
import sysconfig
from collections import Counter
from pathlib import Path

import torch
from torch import nn

import adamphase

CONTEXT, WINDOWS, WIDTH = 32, 8, 32
BETA2, HEALTHY_BETA2 = 0.95, 0.999


class Corpus:
    """The docstrings' commonest words. Every tenth stretch of 1,024 is held out."""

    def __init__(self, size):
        root, skipped = Path(sysconfig.get_path("stdlib")), {"site-packages", "test", "encodings"}
        files = [p for p in root.rglob("*.py") if not skipped & set(p.relative_to(root).parts)]
        sources = (path.read_text("utf-8", "ignore") for path in sorted(files))
        prose = " ".join(text for each in sources for text in re.findall(r'(?s)"""(.*?)"""', each))
        words = re.findall(r"[a-z]+|[.,]", prose.lower())
        self.tokens = [word for word, _ in Counter(words).most_common(size)]
        ids = {word: number for number, word in enumerate(self.tokens)}
        text = torch.tensor([ids[word] for word in words if word in ids])
        is_held_out = torch.arange(len(text)) // 1024 % 10 == 0
        self.training, self.held_out = text[~is_held_out], text[is_held_out]
        self.counts = torch.bincount(self.training, minlength=size).numpy()


class Transformer(nn.Module):
    """One layer, whose output shares its weights with the embedding."""

    def __init__(self, size):
        super().__init__()
        self.words = nn.Parameter(0.02 * torch.randn(size, WIDTH))
        self.places = nn.Parameter(0.02 * torch.randn(CONTEXT, WIDTH))
        self.layer = nn.TransformerEncoderLayer(
            WIDTH, 2, 4 * WIDTH, 0.0, "gelu", batch_first=True, norm_first=True
        )
        self.norm = nn.LayerNorm(WIDTH)
        self.mask = nn.Transformer.generate_square_subsequent_mask(CONTEXT)

    def forward(self, windows):
        """The loss on each window's next words."""
        state = nn.functional.embedding(windows[:, :-1], self.words) + self.places
        logits = self.norm(self.layer(state, self.mask, is_causal=True)) @ self.words.T
        return nn.functional.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten())


def start(corpus, beta2, fix=None):
    torch.manual_seed(0)
    model = Transformer(len(corpus.tokens))
    pasted = {"model": model, "param_groups": model.parameters()}
    if fix:
        exec(fix.code, pasted)  # what you would paste into your script
    settings = {"lr": 3e-3, "betas": (0.9, beta2), "weight_decay": 0, "fused": True}
    return model, torch.optim.AdamW(pasted["param_groups"], **settings)


def train(model, optimizer, corpus, steps):
    """The held-out loss at the end, in nats."""
    warm_up = torch.optim.lr_scheduler.LinearLR(optimizer, 0.005, total_iters=200)
    windows = corpus.training.unfold(0, CONTEXT + 1, 1)
    for _ in range(steps):
        optimizer.zero_grad()
        model(windows[torch.randint(len(windows), (WINDOWS,))]).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        warm_up.step()
    with torch.no_grad():
        batches = corpus.held_out.unfold(0, CONTEXT + 1, CONTEXT).split(64)
        return float(sum(len(each) * model(each) for each in batches) / sum(map(len, batches)))


def watched_run(corpus, steps, beta2, fix=None):
    model, optimizer = start(corpus, beta2, fix)
    watcher = adamphase.watch(optimizer, model=model, tokenizer=corpus.tokens)
    return train(model, optimizer, corpus, steps), watcher.result()


def main(picture, size=4096, steps=6000):
    corpus = Corpus(size)
    print(adamphase.tokens(corpus.counts, batch=WINDOWS * CONTEXT, beta2=BETA2), end="\n\n")
    harmed, found = watched_run(corpus, steps, BETA2)
    print(found, end="\n\n")
    found.plot(picture)
    fixed, after = watched_run(corpus, steps, BETA2, found.fix)
    healthy, control = watched_run(corpus, steps, HEALTHY_BETA2)

    is_rare = corpus.counts / corpus.counts.sum() * WINDOWS * CONTEXT < 1 / 50
    runs = {f"beta2 = {BETA2}": (harmed, found), "with the fix": (fixed, after)}
    runs[f"beta2 = {HEALTHY_BETA2}"] = healthy, control
    for name, (loss, result) in runs.items():
        verdicts = result.rows.query("parameter == 'words'")["verdict"][is_rare]
        share = (verdicts == "biased").mean()
        print(f"{name:>13}: held-out loss {loss:.3f}; {share:.0%} of the rare words' rows flagged")
    print(f"The fix wins back {(harmed - fixed) / (harmed - healthy):.0%} of the loss.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
