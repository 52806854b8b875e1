"""The turns of phrase that tell a kind of clause from others with much the same words."""

import re
from dataclasses import dataclass
from functools import cache

SIGNS = "bias", "match", "behind", "needs", "says", "supports", "against", "heading"


@dataclass(frozen=True)
class Cues:
    """Patterns for text whose white space is folded. `~` stands for a few words of one sentence."""

    needs: str  # hardly any such clause lacks it
    says: str  # what the clause does
    supports: str
    against: str
    heading: str

    def signs(self, clause: str, heading: str) -> list[bool]:
        own = self.needs, self.says, self.supports, self.against
        return [*(has(each, clause) for each in own), has(self.heading, heading)]

    def is_said(self, clause: str) -> bool:
        return has(self.needs, clause) and has(self.says, clause) and not has(self.against, clause)


@cache
def cue(source: str) -> re.Pattern[str]:
    return re.compile(source.replace("~", r"(?:[^.]|\.(?! [A-Z])){0,200}?"), re.IGNORECASE)


def has(source: str, text: str) -> bool:
    return bool(cue(source).search(text))


_IT = r"\b(?:this|the) (?:\w+ ){0,2}(?:agreement|contract|addendum|amendment)\b"
_NOT = r"\b(?:not|neither|no|nor|never|refrain|prohibited)\b"
_PERIOD = r"\b(?:day|week|month|year)s?\b"
_CONTROL = (
    r"change[- ](?:of|in)[- ](?:the )?(?:\w+ ){0,3}(?:control|ownership)|controlling interest"
)
_EXCLUSIVE = r"(?<!non-)(?<!non )(?<!non- )\bexclusiv"
_RENEWS = r"\b(?:renew(?:s|ed|able)?|extend(?:s|ed|able)?)\b"

CUES = {
    "term": Cues(
        needs=rf"{_PERIOD}|until|anniversary|\b(?:19|20)\d\d\b|expir|perpetu|indefinite",
        says=rf"(?:{_IT}|\bterm\b)~\b(?:shall|will|is|to)\b~(?:continue|remain|expire|end|be for"
        r"|terminate on|commenc|begin|be (?:effective|valid|in effect))"
        r"|\b(?:term|(?:contract|service) period)[\"”]? (?:shall )?means?"
        r"|(?:termination|expiration|expiry) date:",
        supports=rf"\bterm of {_IT} (?:\([^)]*\) )?(?:shall|will|is)|initial (?:term|period)"
        r"|[\"“]term[\"”]|(?:earlier|sooner) terminated|terminated (?:earlier|sooner)"
        r"|contract (?:term|period)[\"”]? (?:shall|means|is)",
        against=r"surviv|during the term|may terminate|^thereafter|confidential|^(?:upon|if) ",
        heading=r"\bterm\b|duration",
    ),
    "renewal_term": Cues(
        needs=r"renew|exten[ds]|successive|year[- ]to[- ]year|month[- ]to[- ]month|thereafter",
        says=rf"{_RENEWS}~\b(?:for|by)\b~(?:{_PERIOD}|periods?\b|terms?\b)|(?:successive|additional"
        rf"|consecutive)~{_PERIOD}~(?:term|period)|(?:year|month)[- ]to[- ](?:year|month)",
        supports=r"automatic|renewal (?:term|period)|(?:option|right) to (?:renew|extend)",
        against=r"insurance|force majeure|warranty|registration|\bcure\b"
        r"|during the (?:initial )?term",
        heading=r"\bterm\b|renew|duration|extension",
    ),
    "termination_for_convenience": Cues(
        needs=r"(?:\bmay|\bcan|right to|entitled to|option to)\b~(?:terminat|cancel)|terminable"
        r"|terminated by|cancell?able|(?:until|giving)~notice of termination|terminate~option of",
        says=r"(?:terminat|cancel)~(?:without cause|convenience|(?:any|no) reason|without (?:any )?"
        r"(?:reason|penalty))|(?:without cause|convenience|(?:any|no) reason)~\bterminate\b",
        supports=rf"(?:terminate|terminated|cancel\w*)\b~(?:at any time|{_PERIOD}~notice"
        rf"|notice~{_PERIOD}|(?:providing|giving|upon) \W*\*[^.]{{0,30}}notice)",
        against=r"breach|default|insolv|bankrupt|\bif\b|in the event|\bfail|(?<!without )for cause"
        r"|\bnot be terminated|mutual|renew|force majeure|change (?:of|in) control"
        r"|(?:upon|after) (?:the )?termination",
        heading=r"convenience|without cause|voluntary|at will|\bterm\b",
    ),
    "governing_law": Cues(
        needs=r"\blaws?\b",
        says=r"(?:govern|constru|interpret)~\blaws?\b|\blaws?\b~(?:govern|appl(?:y|ies))\b",
        supports=rf"{_IT}~(?:governed|construed|interpreted)|(?:conflicts?|choice)[- ]of[- ]law",
        against=r"(?:organi[sz]ed|incorporated|existing) (?:\w+ ){0,3}under|compl(?:y|iance) with"
        r"|invalid|unenforceable|arbitrator",
        heading=r"\blaw\b",
    ),
    "anti_assignment": Cues(
        needs=r"assign|transfer",
        says=rf"{_NOT}~\b(?:assign(?:ed|able|ment)?|transfer(?:red|able)?)\b~(?:consent|approval)"
        rf"|(?:consent|approval)~\bassign\b|{_NOT} (?:\w+ ){{0,3}}assign(?:ed|able)?\b",
        supports=rf"assign~(?:{_IT}|hereunder|void)|{_IT}~assign(?:ed|able)",
        against=r"hereby (?:\w+ )?(?:assigns|grants)|title and interest|lien|encumbrances",
        heading=r"assign|transfer|successor",
    ),
    "change_of_control": Cues(
        needs=rf"{_CONTROL}|merge|substantially all|acqui|voting",
        says=rf"(?:{_CONTROL})~(?:terminat|noti[cf]|consent|approv|deemed)"
        rf"|(?:terminat|noti[cf]|consent|deemed)~(?:{_CONTROL})",
        supports=r"(?:terminate|deemed (?:to be )?an? (?:assignment|transfer))"
        r"~(?:merge|acqui|control"
        r"|ownership)|(?:merge|acqui|control|ownership)"
        r"~(?:terminate\b|deemed (?:to be )?an? assign)",
        against=r"\bmeans?\b|common control|without (?:\w+ ){0,4}consent"
        r"~(?:affiliate|successor|merger)"
        r"|may assign|reasonable control",
        heading=r"control|terminat|merger",
    ),
    "exclusivity": Cues(
        needs=rf"{_EXCLUSIVE}|\bsole\b(?! (?:discretion|option|cost|exp))|\bthe only\b"
        rf"|requirements|{_NOT}~(?:any other|third part)",
        says=rf"(?:grant|appoint|engage|designate)\w*\b~{_EXCLUSIVE}"
        rf"|(?:{_EXCLUSIVE}e|\bsole|the only),? (?:\w+,? ){{0,3}}"
        r"(?:distribut|suppl|provider|agent|reseller|sponsor|partner|manufactur|basis|dealer"
        r"|vendor)",
        supports=rf"{_EXCLUSIVE}(?:e (?:\w+ ){{0,2}}(?:right|licen[cs]e)"
        rf"|ely (?:from|to|through|with)|ity)"
        rf"|{_NOT} (?:\w+,? ){{0,6}}(?:grant|appoint|authorize|sell|supply|purchase|enter into)\b~"
        r"(?:any other|third part)|all (?:of )?its (?:\w+ )?requirements",
        against=r"non-? ?exclusive|exclusive(?:ly)? (?:jurisdiction|remed|property|own|venue|of\b)"
        r"|\bmeans\b|\bnothing\b|infring|(?:does|do) not (?:\w+ ){0,2}grant|reserves the right",
        heading=rf"{_EXCLUSIVE}|appointment|grant",
    ),
    "non_compete": Cues(
        needs=r"compet(?!en)|similar",
        says=rf"{_NOT}~(?:engage|sell|market|develop|manufactur|distribut|promot|commerciali|own\b"
        r"|operate|enter into|provide|endors|advertis|carry|authorize|represent)"
        r"~(?:compet(?!en)|similar (?:to|product|business|service))"
        r"|not (?:to )?compete",
        supports=rf"{_NOT}~directly or indirectly|during the (?:\w+ )?(?:term|period)~{_NOT}",
        against=r"\bnothing\b|\bmeans\b|\bassign|confidential|competitive (?:pric|rate|bid)|free to"
        r"|solicit~employ",
        heading=r"compet(?!en)|exclusiv|restrict",
    ),
    "non_solicitation": Cues(
        needs=r"employ|personnel|staff",
        says=rf"{_NOT}~\b(?:solicit|hire|recruit|induce|entice|employ)\b"
        rf"~(?:employ|personnel|staff)",
        supports=rf"directly or indirectly|{_PERIOD}",
        against=r"independent contractor|\bmeans\b|debar",
        heading=r"solicit|hir(?:e|ing)",
    ),
    "cap_on_liability": Cues(
        needs=r"liab|damages|remed",
        says=rf"(?:{_NOT}|waive)~(?:consequential|punitive|incidental|lost profits)"
        r"|liab~(?:exceed|limited to (?:the|an?|\W|direct))|(?:sole|exclusive) remed",
        supports=r"in no event|under no circumstances"
        r"|(?:aggregate|total|maximum|entire|cumulative) "
        r"liability|(?:not|neither)~be liable",
        against=r"insurance|hold harmless|force majeure|beyond (?:\w+ ){0,3}control"
        r"|not be (?:the )?exclusive",
        heading=r"limit|liabilit|damages",
    ),
    "indemnification": Cues(
        needs=r"indemni|harmless|defend",
        says=r"(?:shall|will|agrees? to|must|hereby)\b"
        r"~(?:indemnif(?:y|ies)|harmless|indemnified against)",
        supports=r"\bagainst\b~(?:claim|loss|damage|liabilit)",
        against=r"in no event|\bmeans\b|surviv",
        heading=r"indemn",
    ),
    "insurance": Cues(
        needs=r"insur",
        says=r"(?:maintain|carry|obtain|procure|keep|purchase|provide|secure)\b~insurance"
        r"|additional (?:named )?insured|insurance~(?:maintained|carried)",
        supports=r"liability (?:insurance|coverage)|per occurrence|certificates? of insurance"
        r"|coverage",
        against=r"freight|unemployment|insurance company|\bmeans\b|benefits|deposit insurance",
        heading=r"insurance",
    ),
    "audit_rights": Cues(
        needs=r"audit|inspect|examin|access|review",
        says=r"(?:right|\bmay|permit|allow|entitled|available|open|subject to|access)"
        r"~(?:audit|inspect"
        r"|examin)|access to~(?:books|records)",
        supports=r"(?:audit|inspect|examin|access)~(?:books|records|facilit|premises)"
        r"|business hours"
        r"|(?:books|records)~(?:audit|inspect|examin)",
        against=r"audited (?:\w+ )?financial|\bmeans\b|defect|regulatory authorit|\bFDA\b",
        heading=r"audit|inspect|records|books",
    ),
    "confidentiality": Cues(
        needs=r"confiden|secret|proprietary",
        says=rf"\b(?:keep|hold|maintain|treat|protect|kept|held)\b~(?:confiden|secret)|{_NOT}"
        rf"~disclose",
        supports=r"information",
        against=r"exchange commission|omitted|redacted|\bmeans\b",
        heading=r"confiden|disclosure",
    ),
    "license_grant": Cues(
        needs=r"licen[cs]e|\bright",
        says=r"\bgrants?\b~(?:licen[cs]e\b|right to use)|hereby licenses",
        supports=r"hereby grant|non-? ?exclusive|royalty[- ](?:free|bearing)|non-? ?transferable",
        against=rf"{_NOT} (?:\w+ ){{0,4}}grant|\bnothing\b|whereas|security interest",
        heading=r"licen[cs]e|grant",
    ),
    "ip_ownership": Cues(
        needs=r"assign|\bown|property|for hire|\bvest",
        says=r"(?:hereby|agrees to|shall|will) (?:\w+ ){0,2}assigns?\b~(?:title|interest|rights)"
        r"|works?[- ](?:made[- ])?for[- ]hire",
        supports=r"(?:invention|work product|improvement|deliverable|develop|creat|conceiv)"
        r"~(?:assign"
        r"|owned|property of|\bvest)|assign~(?:invention|work product|improvement|intellectual)",
        against=rf"\bretains?\b|\bremain|\bmeans\b|assign {_IT}|jointly",
        heading=r"owner|intellectual|invention|work product|proprietary",
    ),
    "minimum_commitment": Cues(
        needs=r"minimum|at least|less than|guarantee|quota",
        says=r"minimum (?:\w+ ){0,3}(?:purchase|order|quantit|volume|royalt|sales|commitment"
        r"|payment"
        r"|number|amount|fee)|(?:purchase|order|sell|deliver|spend)\b~(?:a minimum|at least)",
        supports=r"(?:each|per|any|first) (?:\w+ )?(?:year|quarter|month)|annual|shortfall",
        against=r"insurance|notice|\bmeans\b",
        heading=r"minimum|commitment|quota|volume",
    ),
    "warranty_duration": Cues(
        needs=_PERIOD,
        says=rf"warrant~(?:period of|for|within)~{_PERIOD}|{_PERIOD}~warrant|warranty period",
        supports=r"defect|conform|workmanship|specification",
        against=r"invoice|terminate|surviv|insurance",
        heading=r"warrant|defect|accept",
    ),
    "payment_terms": Cues(
        needs=r"(?:\bpa(?:y|id)|\bdue\b|remit)~\bdays\b|\bdays\b~(?:\bpa(?:y|id)|\bdue\b)|\bnet \d",
        says=r"(?:\bpa(?:y|id)|\bdue\b|remit)~\bdays\b~invoice|invoice~(?:\bpa(?:y|id)|\bdue\b)"
        r"~\bdays\b"
        r"|\bdays\b~invoice~\bpay\b|\bnet (?:\d|thirty|sixty|forty)",
        supports=r"(?:shall|will|must) (?:be )?(?:pay|paid|due|made)|payable|payment terms"
        r"|(?:is|are) due",
        against=r"terminat|audit|\bfails?\b|(?<!un)disput|\bnot (?:been )?paid|past due|overdue"
        r"|refund"
        r"|reimburs|indemn",
        heading=r"payment|invoic|fees|price",
    ),
}
