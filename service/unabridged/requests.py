"""What users ask for. Each task's own are in its module under `unabridged.tasks`."""

from unabridged.schema.documents import DocumentOptions as DocumentOptions
from unabridged.schema.documents import DocumentRequest as DocumentRequest
from unabridged.tasks.classify import ClassifyOptions as ClassifyOptions
from unabridged.tasks.classify import ClassifyRequest as ClassifyRequest
from unabridged.tasks.qa import QAOptions as QAOptions
from unabridged.tasks.qa import QARequest as QARequest
from unabridged.tasks.schema import Options as Options
from unabridged.tasks.schema import Source as Source
from unabridged.tasks.schema import Strict as Strict
