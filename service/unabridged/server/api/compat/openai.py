"""The embeddings route of OpenAI's API."""

from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, PositiveInt

from unabridged.server.api.compat.drop_in import DropInRoute, Pinned, account, embed_all, name_of
from unabridged.server.api.context import TheIngress
from unabridged_client.errors import InputError
from unabridged_client.schema.common import Items
from unabridged_client.schema.embed import EmbedOptions
from unabridged_model.search.vectors import encode, unit


class _OpenAIRoute(DropInRoute):
    def error_member(self, detail: str) -> object:
        return {"message": detail}


router = APIRouter(tags=["drop-in"], route_class=_OpenAIRoute)


class EmbeddingsRequest(Pinned):
    input: str | Items[str] | Items[int] | Items[Items[int]]
    model: str | None = None
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: PositiveInt | None = None


class Embedding(BaseModel):
    object: Literal["embedding"] = "embedding"
    index: int
    embedding: list[float] | str


class EmbeddingsReply(BaseModel):
    object: Literal["list"] = "list"
    data: list[Embedding]
    model: str
    usage: dict[str, int]


@router.post("/v1/embeddings")
async def openai_embeddings(
    request: EmbeddingsRequest, ingress: TheIngress, response: Response
) -> EmbeddingsReply:
    """A vector of length 1 for each text, in OpenAI's shapes. Nothing is cut off."""
    given = request.input
    texts = given if isinstance(given, str) else [each for each in given if isinstance(each, str)]
    if given and not texts:
        raise InputError(
            "`input` holds another tokenizer's ids, and this model needs the text. In LangChain's "
            "OpenAIEmbeddings, set check_embedding_ctx_length=False."
        )
    options = EmbedOptions(model=name_of(ingress, request.model), fingerprint=request.fingerprint)
    replies, vectors = await embed_all(ingress, options, texts, request.dimensions)
    account(response, replies)
    vectors = [unit(vector) for vector in vectors]
    encoded = (encode(x) if request.encoding_format == "base64" else x.tolist() for x in vectors)
    data = [Embedding(index=number, embedding=each) for number, each in enumerate(encoded)]
    usage = dict.fromkeys(["prompt_tokens", "total_tokens"], sum(x.usage.tokens for x in replies))
    return EmbeddingsReply(data=data, model=replies[0].model, usage=usage)
