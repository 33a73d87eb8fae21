"""What the ranker knows of English: words that say nothing, words that say little, and words that say the same."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = _words(
    """a an the and or but nor of to in on at by for from with into onto as is are was were be been being am do does did
    have has had it its this that these those i me my mine we us our you your he him his she her they them their there
    here which who whom whose what how why when where will would shall should can could may might must if then than so
    such also just very about s t m d ll ve re"""
)

CHATTER = _words(
    """please help want need like kindly thanks thank hi hello hey able let know tell give provide assist assistance
    looking try trying wondering interested some any something anything really good great best way using use make go
    going possible sure specific particular certain currently now well much many more other not no up out all one
    information info details tool tools"""
)
"""How people phrase a request, apart from what they request."""

SYNONYMS = tuple(
    tuple(group.split())
    for group in (
        # Actions
        "create add new make insert",
        "create generate build compose",
        "delete remove erase drop destroy purge clear",
        "get fetch retrieve read show view display",
        "get list show",
        "list enumerate browse",
        "search find lookup query locate discover",
        "update edit modify change patch alter set",
        "write save store put",
        "send post publish submit",
        "run execute exec invoke trigger",
        "start launch begin open",
        "stop halt terminate kill end cancel abort",
        "restart reboot",
        "copy duplicate clone",
        "move rename relocate",
        "download export",
        "upload import attach",
        "convert transform",
        "check verify validate test",
        "analyze analyse analysis inspect examine",
        "calculate compute calculator math",
        "summarize summarise summary overview",
        "recommend suggest",
        "buy purchase order shop",
        "book reserve reservation",
        "login signin authenticate auth",
        "scrape crawl extract",
        "navigate visit goto",
        "undo revert rollback restore",
        "reply respond answer",
        "learn study course education",
        # Things
        "folder directory dir",
        "email mail inbox",
        "message chat dm sms",
        "issue ticket bug",
        "task todo",
        "event meeting appointment",
        "calendar schedule agenda",
        "user account member person people",
        "customer client",
        "image picture photo",
        "audio sound voice speech",
        "music song track",
        "movie film cinema",
        "document doc",
        "spreadsheet sheet workbook",
        "row record entry",
        "paper article publication",
        "website site webpage web",
        "web internet online",
        "url link",
        "price cost quote",
        "payment pay charge",
        "invoice bill",
        "stock share equity ticker",
        "weather forecast temperature",
        "location place address",
        "route directions",
        "trip travel vacation",
        "hotel accommodation lodging",
        "house home property apartment",
        "car vehicle",
        "food meal restaurant",
        "job career employment",
        "error exception failure",
        "status state health",
        "latest recent newest",
        "shell terminal command bash",
        # Short forms
        "repository repo",
        "database db sql",
        "configuration config settings preferences",
        "statistics stats metrics",
        "application app",
        "organization organisation org",
        "environment env",
        "documentation docs",
        "cryptocurrency crypto coin",
        "kubernetes k8s",
        "postgres postgresql",
        "javascript js",
    )
)
