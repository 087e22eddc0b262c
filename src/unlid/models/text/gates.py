"""A gate on the attention paid to each token, in any transformer."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_SOFTMAX = (torch.softmax, functional.softmax, Tensor.softmax)


class AttentionGates(TorchFunctionMode):
    """Adds a bias of rows × tokens to the attention logits of every layer.

    It acts where attention is computed, and so leaves the model's own masks as they are: causal,
    sliding or none. Passing the bias as the attention mask would replace them.
    """

    def __init__(self, bias: Tensor, window: int | None = None) -> None:
        """`window` is Longformer's, which pads the text to a multiple of it."""
        super().__init__()
        self._bias = functional.pad(bias, (0, -bias.shape[1] % (window or 1)))
        self._window = window

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is functional.scaled_dot_product_attention:
            return self._attention(*args, **kwargs)
        if func in _SOFTMAX and args:
            axis = args[1] if len(args) > 1 else kwargs.get("dim")
            if axis in (-1, args[0].ndim - 1) and (bias := self._over(args[0].shape)) is not None:
                args = (args[0] + bias.to(args[0].dtype), *args[1:])
        return func(*args, **kwargs)

    def _attention(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        dropout_p: float = 0.0,
        is_causal: bool = False,
        **options: Any,
    ) -> Tensor:
        shape = (*query.shape[:-1], key.shape[-2])
        if (bias := self._over(shape)) is not None:
            bias = bias.to(query.dtype).expand(*bias.shape[:-2], *shape[-2:])
            if is_causal:
                attn_mask = torch.ones(shape[-2:], dtype=torch.bool, device=query.device).tril()
            if attn_mask is not None and attn_mask.dtype == torch.bool:
                bias = bias.masked_fill(~attn_mask, -torch.inf)
            elif attn_mask is not None:
                bias = bias + attn_mask
            attn_mask, is_causal = bias, False
            if not query.requires_grad:  # CUDA's fused kernel fails if only the mask needs one.
                query = query.detach().requires_grad_()
        return functional.scaled_dot_product_attention(
            query, key, value, attn_mask, dropout_p, is_causal, **options
        )

    def _over(self, shape: tuple[int, ...]) -> Tensor | None:
        """The bias for attention logits of that shape; None if they are something else."""
        rows, tokens = self._bias.shape
        if len(shape) not in (3, 4) or shape[0] % rows:
            return None
        if self._window and len(shape) == 4:  # Rows × tokens × heads × (global keys, then a band).
            band = functional.pad(self._bias, (self._window // 2,) * 2).unfold(
                1, self._window + 1, 1
            )
            extra = shape[3] - self._window - 1
            fits = shape[1] == tokens and extra >= 0
            return functional.pad(band, (extra, 0))[:, :, None] if fits else None
        if shape[-1] != tokens or not (self._window or shape[-2] == tokens):
            return None
        bias = self._bias.repeat_interleave(shape[0] // rows, 0)  # Heads may share the first axis.
        return bias.view(shape[0], *[1] * (len(shape) - 2), tokens)
