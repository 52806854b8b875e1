"""What users get back. Each task's own are in its module under `unabridged.tasks`."""

from unabridged.schema.documents import DocumentList as DocumentList
from unabridged.schema.documents import DocumentStatus as DocumentStatus
from unabridged.schema.documents import DocumentSummary as DocumentSummary
from unabridged.schema.documents import ReadingStatus as ReadingStatus
from unabridged.schema.service import Health as Health
from unabridged.schema.service import ModelInfo as ModelInfo
from unabridged.schema.service import ModelList as ModelList
from unabridged.schema.service import Problem as Problem
from unabridged.schema.service import Readiness as Readiness
from unabridged.tasks.classify import ClassifyReply as ClassifyReply
from unabridged.tasks.classify import Evidence as Evidence
from unabridged.tasks.classify import ParagraphLabel as ParagraphLabel
from unabridged.tasks.classify import Verdict as Verdict
from unabridged.tasks.classify import WindowScores as WindowScores
from unabridged.tasks.qa import Answer as Answer
from unabridged.tasks.qa import QAReply as QAReply
from unabridged.tasks.qa import QuestionResult as QuestionResult
from unabridged.tasks.schema import DocumentRead as DocumentRead
from unabridged.tasks.schema import Place as Place
from unabridged.tasks.schema import Reply as Reply
from unabridged.tasks.schema import Usage as Usage
