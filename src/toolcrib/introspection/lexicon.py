"""The words that say what a tool does, sorted by how far each can be believed."""

from toolcrib.introspection.words import vocabulary

GETS = vocabulary("get read retrieve fetch describe show view inspect lookup")
"""Verbs that return one thing, and so may name a write's reader."""

READS = GETS | vocabulary("""
    list search find query count browse peek enumerate ls cat grep glob explain compare calculate compute summarize
    summarise estimate whoami exists locate
""")

CHECKS = vocabulary("""
    check verify validate download analyze analyse parse extract translate predict detect classify recommend suggest
    preview diff assess diagnose troubleshoot lint geocode echo
""")
"""Verbs that usually read, though not when sent by POST."""

TWO_SIDED = vocabulary("""
    format resolve convert evaluate eval generate simulate test open export scan render select load ping filter trace
    aggregate scrape crawl take capture wait watch ask score discover explore map plan audit monitor review measure
    identify determine obtain access display print look
""")
"""Verbs that compute in one product and change things in another."""

SETS = vocabulary("update set change modify edit patch put replace write overwrite save rename assign move configure")
"""Writes that calling again with the earlier values may take back."""

CREATES = vocabulary("create add insert append prepend attach register make")

REMOVES = vocabulary("""
    delete del remove rm rmdir rem destroy purge drop erase wipe truncate clear prune discard evict unlink expunge
""")

SENDS = vocabulary("send notify publish broadcast announce submit reply invite resend redeliver pay buy sell withdraw")

CHANGES = (
    SETS
    | CREATES
    | REMOVES
    | SENDS
    | vocabulary("""
    upsert terminate shutdown kill abort cancel close reopen revoke escalate enable disable activate deactivate archive
    unarchive unassign detach reset restart reboot restore revert rollback rebase approve reject deny decline accept
    dismiss acknowledge ack mark toggle install uninstall upload subscribe unsubscribe unpublish unregister deregister
    suspend unsuspend pause unpause resume stop mute unmute ban unban kick unblock unlock unpin unstar unfollow unshare
    unset unresolve pop flush increment decrement incr decr expire invalidate rotate renew regenerate apply provision
    deprovision migrate initialize init mkdir mv cp chmod chown alter mutate reorder resize reindex promote demote
    enqueue dequeue consume login logout signin signout signup authenticate authorize join leave enroll unenroll redeem
    click fill drag hover navigate scroll swipe tap press duplicate clone undo redo snooze finalize persist forget
    remember cleanup reload rerun retry cordon drain untag unlabel checkin impersonate spawn disconnect
    rebuild recreate reprocess rerequest requeue reassign resync disassociate dissociate unmount unhide undelete
""")
)
"""Verbs that always write."""

ACTS = vocabulary("""
    execute exec run invoke call perform trigger start launch dispatch deploy build merge push pull commit checkout
    import copy share sync refresh upgrade downgrade scale grant switch manage handle control complete confirm sign
    forward fork transition sort transform compact connect respond react vote follow void claim reserve fix repair
    recover interact emit mount hide split place turn play use process stash lock store mint ingest
    associate finish ensure
""")
"""Verbs that write, unless they turn out to be nouns, as in `build_get`."""

THINGS = vocabulary("""
    file email mail sms post tweet message comment charge refund transfer wire purchase order book schedule release
    label tag record log track link backup block pin star flag like rate request report index type feedback batch
    exchange swap deposit stake
""")
"""Nouns that can also be verbs that write, as in `record_payment`."""

FACTS = vocabulary("""
    status info information stats statistics logs log history summary details metrics tree top version schema docs
    documentation help overview health usage size metadata listing blame
""")
"""Nouns that name a read when they end a name that has no verb."""

LEADS = READS | vocabulary("""
    return provide display look obtain check give tell determine discover filter identify recognize recommend
""")
"""Verbs that show a read when a description opens with them."""

SENSITIVE = vocabulary("""
    payment invoice charge bank payout subscription billing price refund transfer transaction wallet credit balance
    email message notification webhook production prod permission role credential secret key account password token
    policy acl access grant privilege restriction member membership collaborator collaboration owner admin auth
    authentication authorization authenticator oauth sso mfa certificate firewall security sharing visibility protection
    scope cookie iam lock
""")
"""What a write is never inferred to be undoable on."""
