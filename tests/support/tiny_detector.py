"""A small real token-classification model, set by hand so that it needs no training."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import BertConfig, BertForTokenClassification, PreTrainedTokenizerFast

TAGS = {
    "Orla": "B-PER",
    "Marsh": "I-PER",
    "555": "B-STREET",
    "London": "I-STREET",
    "river": "I-STREET",
}


def save_detector(folder, positions=26):
    """Each word has its own tag, whatever stands around it."""
    vocabulary = {word: n for n, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *TAGS])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]").save_pretrained(folder)
    labels = ["O", *dict.fromkeys(TAGS.values())]
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=len(labels),
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=4,
        max_position_embeddings=positions,
        initializer_range=1e-4,
        id2label=dict(enumerate(labels)),
    )
    network, one_hot = BertForTokenClassification(config), torch.eye(len(labels))
    tags = [labels.index(TAGS.get(word, "O")) for word in vocabulary]
    network.bert.embeddings.word_embeddings.weight.data = one_hot[tags]
    network.classifier.weight.data = one_hot.clone()
    network.save_pretrained(folder)
    return folder
