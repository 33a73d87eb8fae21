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
    information info details tool tools think thinking planning hoping appreciate sorry maybe perhaps
    actually quite few little lot lots thing things kind sort regarding related based including different various
    available detailed comprehensive"""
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

OPENERS = _words(
    """please kindly hi hello hey can could would will you i we d like want need to help me us let s lets just now"""
)
"""What may come before a request's verb."""

QUESTION_WORDS = _words("what which who whose when where how is are does did was were has")

VERBS = {
    "read": _words("get list show read view see fetch retrieve display find search browse inspect lookup count"),
    "create": _words("create add insert new"),
    "delete": _words("delete remove erase drop destroy purge kick cancel revoke"),
    "edit": _words(
        """edit update modify patch set replace change upsert alter adjust amend correct fix close reopen rename retitle
        assign reassign unassign move archive unarchive enable disable activate deactivate reactivate suspend lock
        unlock mark unmark flag mute unmute hide unhide reschedule postpone extend resolve complete finish promote
        demote increase decrease raise lower limit resize scale toggle switch pause resume prioritize escalate snooze"""
    ),
}
"""By what they do to their subject. Few APIs have a tool for each edit: closing an issue is editing its `state`."""

CHANGES_BY_FIELD = {
    field: tuple(verbs.split())
    for fields, verbs in {
        "name title subject summary nick nickname displayname": "rename retitle",
        "state status": "close reopen resolve complete finish activate deactivate",
        "assignee assignees assigned": "assign reassign unassign",
        "parent parents destination position": "move",
        "active enabled disabled": "enable disable activate deactivate turn",
        "archived": "archive unarchive",
        "locked lock": "unlock",
        "hidden visible visibility private": "hide private public",
        "draft": "publish",
        "completed done": "complete finish mark",
        "due deadline scheduled start": "reschedule postpone",
        "priority severity urgency": "prioritize escalate",
        "role admin": "promote demote",
        "replicas size capacity": "scale resize",
        "paused": "pause resume",
    }.items()
    for field in fields.split()
}
"""By a word in a field's name, what people call changing it."""

SERVICES = _words("""
    airtable algolia alipay anki arxiv asana atlassian auth0 aws azure basecamp bigquery binance bitbucket bitwarden
    bluesky calendly canva circleci clickup cloudflare cloudinary cloudwatch coinbase confluence contentful databricks
    datadog digitalocean discord docusign dropbox dynamodb ebay etsy evernote facebook fastly figma firebase firestore
    freshdesk gcp gitea gitee github gitlab gmail heroku hubspot huggingface instagram intercom jira launchdarkly
    linkedin looker mailchimp mailgun mastodon miro mixpanel netlify netsuite notion okta onedrive onenote opsgenie
    pagerduty paypal pinecone pinterest pipedrive posthog postman quickbooks reddit redmine redshift salesforce sendgrid
    sentry servicenow sharepoint shopify slack snowflake snyk splunk spotify strava stripe supabase tableau telegram
    tiktok todoist trello twilio twitch twitter vercel webflow wechat whatsapp wikipedia woocommerce xero youtrack
    youtube zapier zendesk zoho zotero
""")
"""People ask for these by name. No other service's tool will do, however well the other words match."""

SOFTWARE = _words("""
    amplitude ansible argocd blender cassandra clickhouse couchbase dagster dbt discourse docker duckdb elasticsearch
    grafana influxdb jenkins jupyter kafka keycloak kibana kubernetes linear mariadb mattermost metabase mongodb mysql
    neo4j nextcloud obsidian opensearch outlook playwright postgres postgresql prometheus pulumi qdrant rabbitmq redis
    sonarqube sqlite terraform weaviate wordpress zoom
""")
"""As `SERVICES`, but each may also be a plain word or a value, as in "pull the postgres image"."""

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
        "update replace",
        "enable activate",
        "disable deactivate suspend",
        "delete cancel",
        "add assign",
        "remove unassign revoke",
        "complete done finish",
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
        "administrator admin",
        "webhook hook",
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
