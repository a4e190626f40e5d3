"""English words that are capitalized like names and are none. Common surnames stay out."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


HONORIFICS = _words("dame dr miss mr mrs ms mx prof professor rev sir")
SUFFIXES = _words("cfa cpa esq ii iii iv jd jr mba md pe phd sr")
PARTICLES = _words("al bin da das de del della den der di dos du el la le ten ter van von")

CALENDAR = _words("""
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec
""")

# A name may follow these: "Contact Orla Marsh", "Vice President Orla Marsh".
BEFORE_NAMES = _words("""
    about after afternoon also and any ask at attention attn author before best but by call cc cell
    cheers contact contacts copyright dear direct e-mail either email evening fax for from fyi
    hello hey hi home however i if in is kind kindly mail maintainer many message mobile morning my
    name number of office on or original otherwise our phone please questions re reach regards
    respectfully see send sent sincerely subject tel telephone tell text thank thanks that the then
    this to today tomorrow truly try us we when wishes with work write yes you your yours
    monday tuesday wednesday thursday friday saturday sunday
    accountant administrator adviser advisor agent analyst assistant associate attorney broker ceo
    cfo chair chairman chief clerk consultant controller coordinator counsel developer director
    editor engineer executive founder head intern lead manager officer owner paralegal partner
    president principal recruiter representative researcher scientist secretary senior specialist
    supervisor trader treasurer vice vp
    capt captain deputy det lt mayor rep sen sgt sheriff
""")

# What holds one of these is a company, a place or a department.
NOT_PEOPLE = _words("""
    academy accounting accounts admin administration affairs agency airlines airport alert alerts
    america analytics announcements associates association ave avenue bakery bank billing blvd board
    books boulevard building bulletin business cafe capital care center centre city clinic club co
    college commission committee communications company conference consulting corp corporate
    corporation council county credit customer daemon daily delivery department dept desk
    development digest division electric energy engineering enterprises events exchange finance
    financial floor foundation fund gas global gmbh grill group headquarters help helpdesk holdings
    hospital hotel hotline inc industries info information inn institute insurance international
    investor lab laboratory labs legal library limited line list llc llp logistics ltd mailer
    management market marketing markets media members motors network news newsletter notification
    notifications oil online operations partners payroll pipeline plaza plc postmaster press
    products program project public publishing realty reception recipients relations report research
    reservations resort resources restaurant road room sales school security service services shop
    society software solutions staff store studio suite support system systems team technologies
    technology tower trading travel university update updates user users utilities webmaster weekly
    beach creek gardens heights highway hwy parkway pkwy rd springs
    ab ag bros brothers island islands mountain oy river station street valley
    agence agencia agentur broadcasting chronicle gazette herald journal magazine newswire newswires
    nachrichten presse radio review syndicate television tribune wire wires
    authority bureau federation ministry municipality organisation organization union
""")

# Surnames that more often end the name of a place, when the word before is no known given name.
PLACE_ENDINGS = _words("""
    bay box bridge castle church court day falls field forest grove hall hill hills house lake
    lodge manor mill mills park place point pool port ridge shore square temple
""")

# Firms that are named after people, and that contact lists and signatures often name.
FIRMS = frozenset(
    firm.replace("_", " ")
    for firm in _words("""
        arthur_andersen baker_botts baker_hughes bear_stearns charles_schwab dean_witter dow_jones
        duke_power edward_jones eli_lilly fannie_mae freddie_mac goldman_sachs harley_davidson
        hewlett_packard john_deere john_hancock johns_hopkins jp_morgan kinder_morgan
        lockheed_martin mcgraw_hill merrill_lynch morgan_stanley northrop_grumman philip_morris
        price_waterhouse raymond_james salomon_smith_barney smith_barney thomson_reuters walt_disney
        wells_fargo
    """)
)

ROLE_MAILBOXES = _words("""
    abuse admin administrator alerts announce announcements billing bounce bounces careers contact
    customerservice donotreply feedback hello help helpdesk hr info jobs list listserv mail
    mailerdaemon majordomo marketing news newsletter noaddress noreply notifications office orders
    postmaster press reply root sales security service subscribe support team unsubscribe webmaster
    bugs dev devel editor editorial editors enquiries inquiries legal letters licensing maintainers
    media privacy reception reservations tips
""")
