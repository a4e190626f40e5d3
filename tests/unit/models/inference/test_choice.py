import pytest
import torch

from leaklens.models.inference.choice import best_tokens_on_device


@pytest.mark.parametrize("width", [2, 300, 50_176, 50_257])
@pytest.mark.parametrize("rows", [0, 1, 40])
@pytest.mark.parametrize("levels", [3, 1_000, 10**6])
def test_the_best_token_is_the_first_of_its_equals_and_leads_the_second(width, rows, levels):
    scores = torch.randint(levels, (rows, width), generator=torch.manual_seed(width)).float()
    before = scores.clone()
    best, lead = best_tokens_on_device(scores)
    first, second = scores.topk(2).values.T
    assert best.tolist() == scores.numpy().argmax(axis=1).tolist()
    assert torch.equal(lead, first - second)
    assert torch.equal(scores, before)
