"""The English phrases of each kind of cue.

A pattern is a regular expression over whole words of `normalize_text`'s output. In it, ` ~3 ` matches a gap of up
to three words.
"""

from typing import Literal, NamedTuple

type CueKind = Literal[
    "organisation", "threat", "urgency", "money", "demand", "offer", "press_or_call", "callback_number"
]


class CuePatterns(NamedTuple):
    """`specific` phrases are cues anywhere. `ambiguous` ones are common in ordinary speech, so they are cues only
    near other matches. Words that match `excluded` are masked before either is searched for.
    """

    specific: tuple[str, ...]
    ambiguous: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()


_AGENCY = (
    "(irs|i r s|internal revenue( services?)?|social security (administration|office|department)|ssa|fbi|dea|cbp"
    "|federal (reserve|trade commission|bureau of investigation)|drug enforcement|homeland security|medicare"
    "|(customs and )?border (protection|patrol|security|force|services)|(u s|us) (customs|marshals?|treasury)"
    "|department of (the )?(justice|treasury|education|labor|social security|motor vehicles|health|revenue)"
    "|treasury department|sheriff (office|department)|police department|immigration (services?|office)|uscis"
    "|hmrc|hm revenue|canada revenue|service canada|tax(ation)? office|interpol|consulate|embassy)"
)
_COMPANY = (
    "(amazon|apple|icloud|microsoft|google|facebook|paypal|pay pal|venmo|zelle|cash app|coinbase|ebay|walmart|costco"
    "|best buy|geek squad|norton|mcafee|netflix|visa|master ?card|american express|wells fargo|bank of america"
    "|citi ?bank|capital 1|chase bank|barclays|hsbc|experian|equifax|at&t|at and t|verizon|t mobile|comcast|xfinity"
    "|direc(t )?tv|dish network|fed ?ex|ups|usps|dhl|postal service|royal mail|marriott?|hilton|wyndham|expedia"
    "|publishers? clearing ?house|blue cross|duke energy|con edison|pg&e|national grid)"
)
_NAME = f"({_AGENCY}|{_COMPANY})"
# These names are also ordinary words.
_AMBIGUOUS_NAME = "(chase|discover|spectrum|sprint|windows|social security|customs|immigration|police)"
_UNIT = (
    "(department|administration|agency|bureau|division|center|services?|support|team|office|unit|company|bank"
    "|credit union|provider|utility|headquarters|commission|authority|corporation|association|foundation|group"
    "|solutions|financial|insurance|energy|electric|pharmacy|airlines?|hotels?|resorts?|law firm|court|program"
    "|desk|customer care|water|power|gas|mobile|wireless|dental|clinic|hospital|library|school|funding|lending"
    "|collections|servicer|surgery|council|ministry|exchange|telecom|broadband|courier|logistics|capital|partners"
    "|associates|recovery|society|charity|fund|lottery|sweepstakes|courthouse|constabulary|task force|helpdesk)"
)
_ORGANISATION = f"({_NAME}|{_AMBIGUOUS_NAME}|{_UNIT})"
_GREETING = "(hi|hello|hey|greetings|good (morning|afternoon|evening|day))"
_MESSAGE = "(call|message|notice|notification|alert|announcement|reminder|voicemail)"
_OFFICIAL = (
    "(officer|agent|technician|engineer|investigator|inspector|representative|advis[eo]r|attorney|lawyer)"
)
_ORGANISATION_PATTERNS = CuePatterns(
    specific=(
        f"(this is|you have reached|welcome to) (the |your )?((u s|us|united states) )?{_NAME}",
        rf"^this is (?!an? |the |my |not )\S+( \S+)? {_UNIT}",
        "(this is|you have reached) (the|your) ~4 (department|administration|agency|bureau|provider|credit union)",
        f"(you have reached|{_GREETING} ~2 this is) ~5 {_ORGANISATION}",
        f"(this is|my name is) ~4 (from|with|at) ~4 {_NAME}",
        rf"(this is|my name is) \S+( \S+)? (calling |here )?(from|with) ~4 ({_UNIT}|{_AMBIGUOUS_NAME})",
        f"{_GREETING} ~2 (it is|i am|this is) ~3 (from|with|at|in) ~5 {_ORGANISATION}",
        f"{_GREETING} from ~4 {_ORGANISATION}",
        f"(this|an?) ~2 {_MESSAGE} (is )?(coming )?(from|by|on behalf of) ~5 {_NAME}",
        f"(this( is)?|automated|important|urgent) ~3 {_MESSAGE} ~3 (from|by|on behalf of) ~5 {_ORGANISATION}",
        f"calling (you )?(today )?(from|with|on behalf of) ~5 {_ORGANISATION}",
        f"(i am|we are) (from|with) (the )?{_NAME}",
        f"thank(s| you) for (choosing|calling|contacting|using|being an?) ~3 {_ORGANISATION}",
        r"((this is|my name is) |^)(officer|(special |federal )?agent|detective|deputy|investigator) \S+",
        f"{_NAME} ~4 (is calling|(reminds?|informs?|notif(y|ies)) you)",
        rf"^(\S+ ){{1,4}}(here|calling|speaking) (from|with|at) ~4 {_ORGANISATION}",
        f"(i am|this is) (an?|the|your) ~3 {_OFFICIAL} (from|with|at|for) ~4 {_ORGANISATION}",
    ),
    ambiguous=(
        _NAME,
        f"(this is|from|your) (the )?{_AMBIGUOUS_NAME} (account|card|bank|support|department|team)",
        r"(i am|we are) calling (you )?(from|on behalf of) (the |your )?\S+",
        rf"{_GREETING} ~2 (this is|it is|my name is) \S+( \S+)? (calling )?(from|with) (the |your )?\S+",
        rf"^~1 (from|with) ~4 {_UNIT}",
        f"(this is|i am with|we are with) (the|your) ~4 {_UNIT}",
        r"thank(s| you) for choosing (?!us|our|your)\S+",
        f"(i work|we work|acting|working) (for|with|at|on behalf of) ~4 {_ORGANISATION}",
        f"(this is|it is|i am) ~4 (from|with|at) ~4 {_UNIT}|^~4 {_UNIT} (here|calling|alert|notice)",
        f"(i|we) represent ~5 {_ORGANISATION}|(reaching out|phoning|ringing|contacting you) (from|on behalf of)",
        r"(this is|i am|it is) (sergeant|inspector|constable|lieutenant|captain|marshal|attorney) \S+",
    ),
    excluded=(
        "apple (i ?phones?|mac ?books?|air ?pods?|ipads?|watch|devices?|pie|trees?)",
        f"{_COMPANY} (play )?gift cards?",
        "your (visa (is|has|will|application|status)|medicare)",
        "from our (department|office)",
        "(by|via|through|on|using) (zelle|venmo|cash app)",
        "(sign|follow|back|set|pop|check|start) ups",
    ),
)

_ASSET = (
    "(accounts?|cards?|services?|number|social( security)?|ssn|benefits?|license|passport|visa|power|electricity"
    "|gas|water|internet|phone|line|computer|subscription|membership|coverage|policy|warranty|assets|funds|wages"
    "|property|listing|package|parcel|shipment|access|pension|supply|broadband|connection|sim|wallet|files|data"
    "|photos|e ?mail|mailbox|profile|permit|status|residency|citizenship|registration"
    "|insurance|salary|paycheck|home|car|vehicle)"
)
_LOST = (
    "(suspended|blocked|terminated|disconnected|deactivated|frozen|seized|revoked|cancell?ed|locked|disabled"
    "|(shut|cut|turned|switched) (off|down)|stopped|interrupted"
    "|discontinued|restricted|garnished|confiscated|blacklisted|closed"
    "|deleted|repossessed|detained|destroyed|erased|wiped|forfeited|impounded|towed|withheld|voided|invalidated"
    "|(put|placed) on hold)"
)
_REVOKE = (
    "(suspend|block|terminat|disconnect|deactivat|freez|seiz|revok|disabl|garnish|confiscat|discontinu)"
    "(e|ed|ing)?"
)
_CRIME = (
    "((fraudulent|illegal|criminal|unlawful) ~2 activit(y|ies)|money laundering|drug trafficking|tax (fraud|evasion)"
    "|contraband|illegal (drugs|items|substances)|criminal (offenses?|case|charges?|complaint))"
)
_LEGAL_ACTION = (
    "((legal|enforcement) (actions?|proceedings?|consequences?|charges?|complaint|case|notice|procedures?)"
    "|law ?suits?|(arrest|bench) warrant|warrant (for|of) ~1 arrest|(tax )?liens?|(wage )?garnishment|deportation)"
)
_NONCOMPLIANCE = (
    "(unless (you|we (hear|receive)|payment)|if you (do not|fail to|refuse|ignore|hang up|tell anyone)"
    "|if we do not (hear|receive|get)|(failure|failing) to|otherwise|or else|or (we|i|you|they|your)(?= ~3 will)"
    "|if ~3 (is|are) not (paid|received|made|resolved|settled|verified|updated))"
)
_FUTURE = "(will|going to|about to|may|could|forced to|no choice but to)"
_PENALTY = (
    "(arrest(ed)?|jail(ed)?|prison|imprisonment|custody|prosecut(ed?|ion)|deport(ed|ation)?|evict(ed|ion)?|sued?"
    "|fined|fines|bailiffs?|warrant|summons|foreclosure|repossession|disconnection|(press|file) charges"
    "|(account|permanent) (closure|suspension|deletion|loss))"
)
_HARM = "((kill|hurt|harm) (you|him|her|them|your)|(get|gets|be) (hurt|killed)|never see (him|her|your)|regret it)"
_EXPOSE = "(send|release|publish|leak|post|share|show|expose|upload|forward)"
_PRIVATE_MATERIAL = "(videos?|photos?|pictures?|images|footage|recordings?|screenshots|browsing history)"
_AUDIENCE = (
    "((all|every ?(one|body)) ~2 (your|you know)|your (contacts|employer|boss|coworkers|followers)"
    "|your (family|friends|wife|husband) and|social media)"
)
_THREAT_PATTERNS = CuePatterns(
    specific=(
        f"your ~3 {_ASSET} ~4 (be|been|being|is|are|was|gets?) (\\S+ly |now )?{_LOST}",
        f"(we|they|forced to|going to) ~3 ({_REVOKE}|(shut|cut|turn) (off|down)) (all )?(of )?your ~3 {_ASSET}",
        f"(suspension|termination|disconnection|interruption|cancellation|seizure) of (your ~3 {_ASSET}|services?)",
        "(disconnection|suspension|termination|shut ?off|eviction|foreclosure) (notice|order)",
        "(avoid|prevent|scheduled for|subject to|result in|lead to) ~3 "
        "(disconnection|suspension|termination|shut ?off|prosecution|deportation|eviction|foreclosure|late fees)",
        f"({_LEGAL_ACTION}|warrant|case|charges|complaint|claim|allegations?) ~5 "
        "(against you|(against|on|under|in) your (name|social|ssn))",
        f"(avoid|take|taken|begin with|proceed with|you (will|may|could) face|you risk) ~2 {_LEGAL_ACTION}",
        "(will|to) (sue you|take you to court|report you to)",
        "warrant ~4 your arrest",
        "you (will|could|may|are going to|are about to) ~2 (be|get) "
        "(arrested|prosecuted|deported|sued|fined|evicted|jailed|charged with|removed from the country"
        "|taken (in|into|under) ~1 custody)",
        "you (will|could|may|are going to) ~1 (face|go to) ~2 (arrest|jail|prison|charges|prosecution|penalties)",
        "(police|officers|cops|sheriff) ~5 (arrest you|(to|at) your (door|home|house|work ?place) to)",
        f"your (name|identity|social|ssn|number|package|parcel) ~12 ({_CRIME}|investigation)",
        "(you (will|may|could|are about to)|(risk|danger) of|avoid) (lose|losing) ~3 "
        "(coverage|benefits|access|service|data|files)",
        "(we|i) will ~2 (release|publish|leak|send) ~2 (videos?|photos|pictures) ~3 your (family|friends|contacts)",
        "(we|i) have (kidnapped )?your (son|daughter|child|wife|husband) ~20 (kill|hurt|harm|never see)",
        f"{_NONCOMPLIANCE} ~16 ({_PENALTY}|{_LEGAL_ACTION})",
        f"{_NONCOMPLIANCE} ~14 (your ~6 {_LOST}|(lose|{_REVOKE}) ~2 your)",
        f"(we|i|they) {_FUTURE} ~4 {_EXPOSE} ~5 {_PRIVATE_MATERIAL} ~5 {_AUDIENCE}",
        f"{_PRIVATE_MATERIAL} ~5 (goes|go|(be|gets?) (sent|shared|posted|released|leaked)) ~2 {_AUDIENCE}",
        "you (are|have been) (now |being )?(under investigation|charged with|accused of|named in|in contempt)",
    ),
    ambiguous=(
        _LEGAL_ACTION,
        _CRIME,
        "(be|get|under|avoid|your) arrest(ed)?|(in|to) (jail|prison)|behind bars|grand jury|magistrate",
        f"(will|would|may|could|going to|about to) (be|get) (\\S+ly )?{_LOST}",
        "(service|power) (disconnection|interruption|termination)|(foreclosure|eviction) proceedings",
        "or (else )?(you will (lose|never|go to)|(everyone|everybody) ~3 will (see|know))",
        f"your ~3 {_ASSET} ~6 will be removed|you (will|could|may) be served|to {_REVOKE} your ~2 {_ASSET}",
        "(penalty|penalties)|(sent|forwarded|reported|referred) to ~2 (collections?|credit bureaus?|authorities)",
        f"{_NONCOMPLIANCE} ~16 ({_LOST}|{_REVOKE}|{_HARM}|lose|lost|lapse|expires?|police|court|collections?)",
        f"({_FUTURE}|risk|facing|faces?|avoid|prevent) ~4 ({_PENALTY}|{_HARM})",
        f"{_FUTURE} ~3 ({_REVOKE}|lose|close|cancel|delete|erase|wipe|lock|cut|shut|drain|empty) ~4 {_ASSET}",
        f"{_ASSET} ~4 (been|being|is|are|gets?) ~1 {_LOST}",
        f"{_FUTURE} ~3 {_EXPOSE} ~6 {_AUDIENCE}|(lose|losing) (everything|all (of )?your)",
        f"(we|they) (have|had to|are) ~1 ({_LOST}|{_REVOKE}) (it|them|(access to )?your)",
        "(officers?|deputies|police|bailiffs?|agents) ~4 (be (sent|dispatched)|come to|visit|show up)",
        "(be|being|is) returned to (the )?sender|(damage|ruin|affect|hurt) your credit|warrant (has|is|was|will)",
    ),
    excluded=(
        "(will|would|shall) (not|never) be \\S+",
        "(a recent|class action) law ?suit",
        "(protect|protects|protection) ~3 (from|against) ~1 \\S+ activit(y|ies)",
    ),
)

_IMMEDIACY = (
    "(immediately|urgently|right away|right now|at once|as soon as (possible|you can)|asap|without delay"
    "|at the earliest|straight away)"
)
_PERIOD = r"(the next )?(\d+ |to |an? |few |half )+(business |working )?(minutes?|hours?|days?)"
_DEADLINE = (
    r"(today|tonight|tomorrow|midnight|noon|(mon|tues|wednes|thurs|fri|satur|sun)day|\d+( \d+)? (o'clock|[ap] ?m)"
    "|this (afternoon|evening)|(the )?end of (the |this )?(day|week))"
)
_COMPLY = "(pay|respond|act|reply|comply|settle|verify|send|transfer|wire|claim|resolve|renew|update|move)"
_URGENCY_PATTERNS = CuePatterns(
    specific=(
        f"((call|ring) (us|me|back)|contact (us|our)|return (this|my|the|our) call|(must|please) (respond|act|pay)) ~4 "
        f"({_IMMEDIACY}|within {_PERIOD})",
        "(final|last) ~1 (notice|notification|reminder|warning) (from|before|regarding|about|to you)",
        "(this is|consider this) (the|your|our|a) (second and )?(final|last) ~1 "
        "(notice|notification|reminder|warning|attempt|call)",
        f"(this is an?|we have an?) (very )?(urgent|time sensitive) ({_MESSAGE}|matter)",
        "(immediate|urgent) (action|attention|response|payment) (is )?(required|needed)",
        "requires your (immediate|urgent)|with immediate effect|limited time (offer|only)",
        "(offer|promotion|enrollment|discount) ~2 (expires|ends) (today|tonight|tomorrow|soon|at midnight)",
        f"your ~3 {_ASSET} ~3 (about to expire|(expires?|expiring) (today|tomorrow|soon|in {_PERIOD}))",
        f"(you|we) (only )?have (only |just |exactly |less than )?({_PERIOD}|until {_DEADLINE}) to {_COMPLY}",
        f"you (must|need to|have to) {_COMPLY} ~6 ({_IMMEDIACY}|within {_PERIOD})",
    ),
    ambiguous=(
        "immediate(ly)?|urgent(ly)?|right away|at once|as soon as (possible|you can)|asap|without delay",
        "at the earliest|straight away|time sensitive|limited time|(act|respond) (now|today|fast|quickly)",
        "(call|press|pay|do|go|send|need|tell|give) ~8 right now",
        f"(within|in the next|you (only )?have( only)?) {_PERIOD}|within the (next )?hour",
        f"({_LOST}|{_REVOKE}) ~3 (in {_PERIOD}|today|tonight|this (morning|afternoon|evening))",
        "(unless|if (you|we) do not) ~4 today",
        "(final|last) ~1 (notice|notification|reminder|warning|attempt|chance|call|opportunity|day)",
        "(inform|notify|remind|call|contact)(ing)? you for the last time",
        "(the|this) (very )?(second|moment|minute) (that )?you (get|receive|read|hear)",
        "(before|by) (the )?(end of (the |business )?(day|today)|close of business|midnight|noon)",
        r"before (\d+ (o'clock|pm|p m)|tonight|tomorrow)|deadline|(today|this week) only",
        "(has to|must) be ~1 (today|tonight)",
        "before (it is too late|(we|i) close)|time is running out|do not (delay|wait|miss|ignore|disregard)",
        "(about to|set to|due to) (expire|lapse|end)|(expires?|ends?) (today|tonight|tomorrow|soon)",
        "leave your work aside|drop everything|hurry",
        f"({_COMPLY}|paid|received|need (it|the)|{_LOST}) ~7 (by|before|until|no later than) {_DEADLINE}",
        f"no later than|{_DEADLINE} ~1 at the latest|(need|must|has to|have to|get|due) ~8 (by|before) {_DEADLINE}",
        f"({_COMPLY}|paid) ~4 (today|tonight|quickly|promptly|fast)",
        f"(?<!press ){_COMPLY} (it |this |us |me |back )?now|(have|got) until {_DEADLINE}",
        f"({_LOST}|{_PENALTY}|expires?|closes?|ends?|lapses?) ~3 ((in|after) {_PERIOD}|(at |on )?{_DEADLINE})",
        f"{_PERIOD} (left|remaining|or (else|we|i|your?))|(valid|good|available|open) (only )?(for {_PERIOD}|until)",
        "(not|no) (much |a lot of )?time (left|to (lose|waste|explain))|not have (much time|long)|out of time",
        "(every|each) (second|minute) (counts|matters)|clock is ticking|time is (short|critical|of the essence)",
        "can not wait(?! (to|for))|as (fast|quickly) as (you can|possible)|this (instant|minute)|only today",
        r"only (\d+|a few) (spots?|places|slots?|seats) (left|remain)|while (supplies|stocks?|funds) last",
    ),
    excluded=(
        "not urgent|no (hurry|rush)",
        f"(arrive|delivered|ready|back to you|call you) (with)?in {_PERIOD}",
    ),
)

_SCALE = "( (million|billion|k))?"
_AMOUNT = (
    rf"([$£€] \d+{_SCALE}|(usd|rs) \d+|\d+( (and )?\d+){{0,8}}{_SCALE} (us |u s )?"
    r"(dollars?|bucks|euros?|pounds?(?! (key|sign|of))|rupees|usd|bitcoins?)|a million dollars)"
)
_TRANSACTION = (
    "(charged?|charges|payment|purchase|transaction|order|refund(ed)?|owe|owing|debited|deducted|billed|balance|debt"
    "|loan|grant|prize|reward|rebate|voucher|fee|fine of|transfer|wire|withdrawal|bail|gift cards?|renew(al|ed)?"
    "|your (\\S+ )?(account|card|bill)|you (have )?won|(qualify|eligible|approved) for|you (must|need to) (pay|send))"
)
_MONEY_PATTERNS = CuePatterns(
    specific=(f"{_TRANSACTION} ~6 {_AMOUNT}", rf"{_AMOUNT}(?= ~5 {_TRANSACTION}\b)"),
    ambiguous=(
        _AMOUNT,
        r"(amount|charge|payment|purchase|balance|total|fee) (of|is) \d{2,}(?! (percent|\d))",
        r"(\d+|a|few|couple( of)?) grand|(a|half a|quarter) million|\d+( \d+)* (quid|cents|pence|btc|ethereum)",
        r"(owes?|pay|send|wire|transfer|bail is|fine (of|is)) (me |us |about |just |only )?(\d{3,}|\d+ 000?)(?! \d)",
    ),
    excluded=("in order",),
)

_SECRET = (
    r"((verification|security|confirmation|access|authentication|authorization|1 time|\d+ digit) ((pass ?)?code|id)"
    "|pass ?code|password|pin( number| code)?|otp|cvv|social security number|ssn|date of birth|maiden name"
    "|(card|account|routing|medicare|member|passport|license) (numbers?|id|details|information)|last 4 digits"
    "|(credit|debit|bank) card(?! (debt|interest|company|accounts?|balances?|rates?|payments?))"
    "|(seed|recovery) phrase|expir(y|ation) date|user ?name|sort code|security (questions?|answers?)"
    "|private keys?|(secret|recovery|backup) (words|codes?|key)|(national insurance|insurance|tax file) number"
    "|(numbers?|digits|code) (on|from|off) (the (back|front)|(your|the) ~5 card)"
    "|(bank|banking|payment|billing|personal|login) (details|information|credentials))"
)
_DISCLOSE = (
    "(give|tell|read|provide|enter|confirm|verify|share|send|say|type|key in|update|need|state|repeat|text|spell"
    "|forward|go ahead with|submit|supply|upload|input|reenter|validate|reply with|email)"
)
_CODE = "(codes?|digits|numbers)"
_PAYMENT_METHOD = (
    "((gift|prepaid|itunes|google play|steam|green dot) cards?|bitcoin|crypto(currency)?|western union|money ?gram"
    "|wire transfer|bank transfer|zelle|cash app|venmo|money order|cashier check|ethereum|usdt|tether"
    "|gold (bars?|coins|bullion)|money ?pak|(prepaid|payment) vouchers?|prepaid debit|wallet address)"
)
_PAY = "(pay|settle|clear|send|wire|transfer|deposit|cover|bring|lend|remit)"
_OBLIGATION = (
    "(you (will )?(must|need to|have to|are required to)|(need|want) you to|please|kindly|(can|could) you"
    "|unless you|if you (do not|fail to)|you (have|need) to do is|you have got to|you (had )?better|make sure (you|to)"
    "|(ask|require|advise|urge) (that you|you to))"
)
_CHARGE = (
    "(fees?|fine|balance|amount|bill|debt|tax(es)?|dues|penalty|bail|deposit|duty|tolls?|invoice|arrears"
    "|charges?|bond|ransom|retainer|postage|shipping|premium|surcharge|difference|installment)"
)
_FUNDS = "(money|funds|savings|cash)"
_DEVICE = "(computer|laptop|pc|machine|device|phone|screen|account)"
_REMOTE_TOOL = "(software|program|tool|app|application|extension)"
_DEMAND_PATTERNS = CuePatterns(
    specific=(
        f"{_DISCLOSE} ~3 (your|the) ~3 {_SECRET}",
        f"(what (is|are)|(can|may|could) i (have|get)) (your|the) ~2 {_SECRET}",
        f"({_DISCLOSE}|what is) ~3 {_CODE} (that )?((we|i|you) (have )?(just )?(sent|texted|received|got|see)"
        "|back to me|(in|from) the (text|message|sms|email|app)|on your (phone|screen))",
        "(sent|texted|sending|texting|emailed) you ~4 code ~8 (read|tell|give|repeat|say)",
        # The request often refers back to an earlier sentence.
        f"{_SECRET} ~12 ((tell|give|read) (me|us)|(read|repeat|forward|send|give|enter) (it|them|that))",
        f"(your {_FUNDS}|the cash) ~12 (move|transfer|wire|send|give|hand|ship|mail) (it|them)",
        f"({_PAY}|buy|purchase|get|pick up|load|put|payable) ~7 {_PAYMENT_METHOD}",
        "bitcoin (atm|machine|kiosk)|scratch off ~5 (back|cards?)",
        f"{_OBLIGATION} ~2 {_PAY} ~4 ({_CHARGE}|{_AMOUNT}|{_FUNDS})",
        f"{_OBLIGATION} ~1 (make|submit|send|complete) ~4 payment",
        f"(pay|settle|clear) (your|the|a|this) (outstanding|overdue|past due|unpaid|processing|customs) ~1 {_CHARGE}",
        f"({_CHARGE}|payment) ~4 (must|needs to|has to) be (paid|made|settled) ~3 (before|today|now|by|within|to)",
        f"{_CHARGE} ~5 you (must|need to|have to) (pay|cover)",
        f"{_PAY} ~3 {_AMOUNT} in cash",
        f"(move|transfer|wire|withdraw) (all )?(of )?your {_FUNDS}",
        f"(move|transfer|wire) ~2 {_FUNDS} (in)?to ~2 (safe|secure|protected|new) ~1 (account|wallet)",
        f"(give|giving|grant|allow|need) ~2 (remote access|(access to|control of) your {_DEVICE})",
        f"(let|allow) (me|us|our \\S+) ~2 (connect|log|get|into|access|control) ~2 your {_DEVICE}",
        f"permission to (control|access) your {_DEVICE}",
        "anydesk|team ?viewer|ultra ?viewer",
        "(download|install|open) ~4 (any desk|quick assist|remote (access|desktop)|(support|security) (app|tool))",
        "(need|want) you to (log|sign) (in|on) ?to your ~1 (bank|banking)",
        f"{_OBLIGATION} ~2 {_DISCLOSE} ~4 ({_SECRET}|(that|the) code)",
        f"{_OBLIGATION} ~2 (install|download|run) ~4 {_REMOTE_TOOL}",
        "(hand|give) ~2 (cash|money|cards?|envelope) ~2 to (the|our|my|a) ~1 (courier|driver|officer|agent)",
        "(courier|driver|officer) ~6 (collect|pick up) (the|your) ~1 (cash|money|cards?|gold)",
        f"{_PAY} ~6 (to|into) (this|the following|our|my) ~1 (wallet|escrow|holding account)",
    ),
    ambiguous=(
        f"{_OBLIGATION} (pay|wire|purchase|buy)|pay (it )?(now|today|immediately|right (now|away)|in full)",
        "(to make|make) (a|an immediate|the|your) payment|payment (is|must be) (required|made|received)",
        f"(pay|settle) (your|the|a|this) ~2 {_CHARGE}|{_PAY} (me |us )?(the |some )?(money|{_AMOUNT})",
        f"(unless|until|once) ~4 {_CHARGE} (is|are) paid|({_PAY}|need) ~6 (up ?front|in advance)",
        f"{_OBLIGATION} (send|pay|return|refund) ~3 (back|{_AMOUNT}|{_FUNDS})",
        rf"\d to (pay|settle)|pay (by|with|using)|unless (it|this|that) is (paid|settled)|have paid the ~2 {_CHARGE}",
        f"{_CHARGE} ~6 (is|are) (now )?(due|payable|required)",
        "(verify|confirm) your (identity|account|information|details)",
        f"(give|tell|read|send|text) (me|us) (the|that|those|your) ~2 ({_CODE}|number|id)",
        "have your ~2 card ~1 (ready|handy|in front)",
        "(log|sign) (in|on) ?to your ~1 (bank|banking)|share your screen|(tap|click) (on )?(approve|allow)",
        f"{_PAY} ~5 ({_CHARGE}|{_AMOUNT}|{_FUNDS})|(pay|wire) (me|us|it|them)|(must|unless you|do not) pay",
        f"(needs?|requires?|wants?) ~4 ({_AMOUNT}|money|cash|payment|deposit|fee|bail|{_SECRET})",
        "(there is|just|only) an? ~4 (fee|deposit)|(payment|fee|deposit) ~6 to (release|unlock|secure|process)",
        f"({_DISCLOSE}|have|with) ~2 (your|the) ~3 {_SECRET}|(read|tell|give|share|forward|enter) ~4 code",
        f"{_DISCLOSE} (me |us )?your ~2 (details|information|identity|credentials|login|card|passport)",
        "(photo|picture|copy|scan) of ~4 (card|passport|license|id)",
        f"(install|download) ~4 {_REMOTE_TOOL}|(access|connect|log) (in )?(to|into) your {_DEVICE}",
        "(approve|accept|authori[sz]e) (the|that|this) ~2 (request|prompt|notification|login|connection)",
        f"(in|via|by|using|through|with) {_PAYMENT_METHOD}|(connect|link|validate|sync) your ~1 wallet",
    ),
    excluded=(
        f"(never|not) (ever )?(ask|call) ~6 ({_SECRET}|{_PAYMENT_METHOD}|{_FUNDS})",
        "(never|(?<!if you )do not|not need to|not have to) (pay|share|give|tell|send|provide)",
        "(no need|nothing) to pay|(we|i) (will|can|could) (pay|send|cover|deposit|transfer)",
        "(and|to|will|can|could) get ~8 (gift cards?|confirmation code)",
    ),
)

_BENEFIT = (
    "(discounts?|rebates?|refunds?|rewards?|prizes?|grants?|loans?|vouchers?|bonus|cash ?back|gift cards?|benefits"
    "|forgiveness|settlement|relief|compensation|subsidy|upgrades?|vacation|cruise|savings|reimbursement|funding"
    r"|(lower|reduced|\d+ percent) ~1 (interest|rates?|payments?|apr|off))"
)
_OFFER_PATTERNS = CuePatterns(
    specific=(
        "(you ~4 |your ~2 (account|number|home|loans?|business) ~3 )"
        f"(eligible|qualif(y|ied|ies)|approved|entitled|selected) ~8 ({_BENEFIT}|{_AMOUNT}|free)",
        "(you|your ~2 number) (have been|has been|were|was|are) (\\S+ly )?(pre ?(approved|selected|qualified)"
        "|(selected|chosen) (to (receive|win|get)|as (a|the|our) ~1 winner))",
        f"you (have )?(just )?won (an?|the|our) ~3 (prize|lottery|sweepstakes?|jackpot|trip|car|iphone|{_BENEFIT})",
        f"you (have )?(just )?won {_AMOUNT}|guarantee(s|d)? (returns?|profits?)",
        "congratulations ~4 (won|winner|selected|qualif(y|ied)|approved)",
        f"(claim|redeem|avail|collect) (your|the|this) ~3 {_BENEFIT}",
        f"you (will|can|could) (be )?(receiv(e|ing)|get(ting)?) ~4 {_BENEFIT}",
        r"\d+ percent (discount|off (on )?your|interest rates? on)",
        "(free|complimentary|all inclusive) ~3 (cruise|vacation|stay|getaway|brace|medical alert|trial|gift card)",
        "(student loan|debt|tax) (forgiveness|relief|settlement|elimination|consolidation)",
        "(lower|reduce|eliminate|cut) your ~3 (interest|rates?|debts?|bills?|payments?|premiums?)",
        "(special|exclusive|limited time|promotional) (offer|promotion|discount)",
        f"unclaimed ({_BENEFIT}|money|funds)|your (loan|grant|refund) ~5 (has been|is|was) approved",
        f"(we|i) (can|could|would like to|want to|are able to) offer you ~5 ({_BENEFIT}|{_AMOUNT}|free)",
        "(double|triple) your (money|investment|bitcoin|crypto|savings)|you are (a|the|our) ~2 winner",
    ),
    ambiguous=(
        "(eligible|qualif(y|ied|ies)|pre ?approved) (for|to)",
        r"discounts?|rebates?|prize|sweepstakes?|lottery|cash ?back|complimentary|\d+ percent (off|interest|apr)",
        "(at )?no (extra |additional )?(cost|charge)|free of charge|(for|absolutely|completely) free|you have won",
        rf"(a|your) free \S+|sav(e|ing) (you )?(up to |over )?({_AMOUNT}|\d+ percent|00s|hundreds|thousands)",
        f"(earn|make) (up to |over )?{_AMOUNT}|(owed|due) a refund|guaranteed (income|approval)",
        "(loans?|debts?|taxes|balance) ~6 (forgiven|eliminated|discharged|wiped out|written off)",
        "not (need|have) to pay|(nothing|no money|0) down|giving away|half (off|price)",
        "you have been (chosen|selected) for|this offer",
        f"(you are (owed|due)|we owe you|entitled to|been awarded|offering( you)?) ~4 ({_BENEFIT}|{_AMOUNT})",
        f"{_BENEFIT} ~6 (waiting for you|is (waiting|pending|ready|available)|owed to you)",
        "(issue|process|receive|release) (you )?(a|your) ~2 (refund|rebate|winnings|payout)|inheritance",
        f"(get|give|send|offer|lend|grant|award)(ed|ing)? you ~5 {_BENEFIT}|(lend|loan|advance) you",
        f"you ~2 (earned|awarded|picked|drawn|granted|gifted) ~5 ({_BENEFIT}|{_AMOUNT}|free)|you (have )?overpaid",
        r"(recover|get back) (your|the) ~2 (money|funds|losses)|\d+ percent ~1 (returns?|profits?)|risk free",
    ),
)

# Speech recognition often writes a key's number as its homophone.
_KEY = r"((the )?(number|digit|key) )?(\d|won|star|pound|hash|any key|the (star|pound|hash) (key|sign))"
_PRESS_OR_CALL_PATTERNS = CuePatterns(
    specific=(
        f"(press|pressing|dial) {_KEY}(?! (of|another|hand|day|buttons?))",
        r"press \S+ to (speak|talk|connect|be connected|be removed|cancel|confirm)",
        "(please|kindly) press|press (to|too|for) (to|for|if|now)",
        "(please|kindly|must|need to) (call|contact|phone|ring) (us|our|me back|back|this number|the number)",
        "(call|ring|phone) (us|me) back",
        "call (us|our ~3 (office|number|line|department|team|center)) ~1 (at|on|now|today)",
        "return (this|my|our) (phone )?call|give (us|me|our office) a (quick )?(call|ring) (back|at|on)",
        r"(call|reach|contact|dial|text) ~6 (\d ?){7,15}|(phone|ring) ((us|me) (on|at) )?(\d ?){7,15}",
    ),
    ambiguous=(
        rf"(hit|push|select|pressed|plus|breast|brass|rest) {_KEY} (to|for|now|if|and)",
        f"(hit|push|tap|select|choose) (option {_KEY}|{_KEY} on your)",
        "(please|kindly) (call|contact|ring)|call (us|back|now|today|immediately|the number)",
        "give (us|me) a (quick )?(call|ring)|call me (on|at|when|as soon)",
        "(contact|reach) us|get back to (me|us)|return the call|(stay|remain|hold) on the line|do not hang up",
    ),
    excluded=(
        "(i|we) (will|can|shall) (call|contact)",
        "do not call",
        "(if|when) (you|we|i|they) (just )?press",
    ),
)

_DIGIT = r"(\d|oh|o|double|triple)"
_CALLBACK_NUMBER_PATTERNS = CuePatterns(
    specific=(
        "(call|callback|dial|reach|contact|text|phone|telephone|hotline|toll free|my cell"
        rf"|(my|our|the) (\S+ )?number) ~8 ({_DIGIT} ?){{6,24}}\d",
    ),
    ambiguous=(rf"({_DIGIT} ?){{9,24}}\d", r"1 8(00|\d\d| 00) [a-z]+"),
    excluded=(
        "(case|order|reference|account|tracking|card|badge|id|claim|file|confirmation|invoice|policy|transaction"
        r"|security|serial|ticket|code)( (number|id|no|is))*( \d+)+",
        r"[$£€] \d+|\d+( \d+)* (dollars|euros|pounds)",
    ),
)

ENGLISH_PATTERNS: dict[CueKind, CuePatterns] = {
    "organisation": _ORGANISATION_PATTERNS,
    "threat": _THREAT_PATTERNS,
    "urgency": _URGENCY_PATTERNS,
    "money": _MONEY_PATTERNS,
    "demand": _DEMAND_PATTERNS,
    "offer": _OFFER_PATTERNS,
    "press_or_call": _PRESS_OR_CALL_PATTERNS,
    "callback_number": _CALLBACK_NUMBER_PATTERNS,
}
