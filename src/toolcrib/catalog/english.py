"""What the catalog knows of English: words that say nothing, say little, name fields, or say the same."""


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

FIELD_WORDS = _words("""
    abstract accepted account action active actor added address after age alias all amount answer archived args
    arguments article asset assignee at attachment attributes author available avatar average balance base before
    birthday board body branch by bytes cached capacity caption category cause cc changes channel checksum children city
    class closed code color columns comment comments commit committer company complete completed condition confidence
    config contact content context cost count country created creator credit currency current cursor data date day
    deadline default deleted delta department depth description destination details device diff direction disabled
    discount display distance domain done draft due duration echo edges elapsed email enabled encoding end engine
    entities entries entry error errors events exists expires extension extra failed family fields file filename files
    filter first firstname flag folder format found frequency from full gender genre greeting group handle has hash head
    headers height hidden history hit host hostname hour href html humidity icon id identifier identity ids index
    industry info input interval ip is item items job kb key keys kind label labels language last lastname lat latency
    latitude left length level license limit line link links list locale location locked log login lon longitude
    markdown match matches max mb mean median merged message messages meta metadata method mime min minute mode model
    modified month more ms name namespace new next nickname node nodes note notes number offset ok old options order org
    organization origin os output overview owner page params parent path payload pending percent permission phone pid
    plan platform point port position postcode prefix pressure previous price priority processed product profile
    progress project properties protocol provider public published qty quantity query question range rank rate rating
    raw ready reason received recipient records ref region relations remaining removed reply repo request resource
    response result results retries revision right role rows rule running saved schema scope score seconds section self
    sender sent sequence service session settings severity sha side size sku slug snippet sort source speed stage stars
    start started state stats status stderr stdout step street subject subtotal success sum summary symbol system table
    tag tags target tax team temp temperature template text tier time timestamp timezone title to token tool topic total
    truncated ts type tz unit updated uri url usage user username users uuid valid value values verified version
    visibility volume warning warnings week weight width wind word written x y year z zip zone
""")
"""What the fields of records are commonly called."""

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
