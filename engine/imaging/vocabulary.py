"""The words of file names and series descriptions, as patterns.

They match text in lower case, without accents, whose words are one space apart.
"""

T1 = r"t1[wn]?(?:wi?|weighted)?"
T2 = r"t2(?:wi?|weighted)?"
FLAIR = r"flair|t2f|dark ?fluid|da fl"
T1_TECHNIQUE = r"mp ?2?rage|bravo|f?spgr|tfe"
"""These mean T1 where no weighting is named."""

AGENT = (
    r"gadolin[a-z]*|gadovist|gadavist|gadobutrol|gadoter[a-z]+|gadobenate|gado|gad|gd|dotarem|magnevist|"
    r"multihance|prohance|omniscan|clariscan|optimark|elucirem|vueway|[ck]ontrast[a-z]*|enhanced|ce|mdc|"
    r"inject[a-z]*|контраст[а-я]*"  # noqa: RUF001
)
SHORT_AGENT = r"km|pdc|civ|iv|cm|inj|contr|cont|con|enh"
"""These could be initials, so they do not count in a file's prefix."""
WITHOUT = (
    r"without|w out|wout|w o|wo|non|not|no|un|pre|before|prior to|sans|avant|senza|prima(?: del?| di)?|"
    r"sin|sem|antes(?: del?| do)?|ohne|vor|prae?|zonder|voor|utan|uten|uden|ilman|bez|przed|без|до"
)
AGENT_LEAD_IN = r"i v|intraven[a-z]*|(?:medio|meio|produit|mezzo) d[ei]|de|di"
"""What may stand between 'without' and the agent."""
WITH = r"with|w|after|avec|apres|con|com|dopo|tras|despues(?: del?)?|mit|nach|met|na|med|post|pos"
PLAIN = r"pre|prae?|nativ[a-z]*|plain|simple|basale|blanco|nc|kontrastsiz|without|w o|wo|sans|senza|ohne|non"
"""These mean 'without contrast' by themselves."""
NOT_ABOUT_CONTRAST = (
    r"op[a-z]*|fossa|surg[a-z]*|treat[a-z]*|therap[a-z]*|tx|rt|srs|rad[a-z]*|resect[a-z]*|biop[a-z]*|"
    r"chemo[a-z]*|proc[a-z]*|scan norm[a-z]*|sat|mortem"
)
"""What may follow 'pre' or 'post' and give it another meaning."""

AXIAL = r"axial|axi|ax|transversal|transverse|trans|tra"
PLANE = rf"{AXIAL}|sagittal|sag|coronal|cor"
TECHNIQUE = (
    r"[23]d|frfse|fse|tse|se|ffe|gre|ir|tirm|fs|fatsat|spir|space|spc|cube|vista|vibe|propeller|blade|mpr|"
    r"iso|thin|hr|nd"
)
PROCESSED = (
    r"bias|biascorr|biascorrected|n4|n4itk|bc|corrected|corr|norm|normalized|normalised|zscore|denoised|"
    r"reg|coreg|registered|coregistered|aligned|resampled|warped|r2s|mni|sri24|sri|bet|ss|skull|strip|"
    r"stripped|skullstripped|unstripped|defaced|cropped|preprocessed|processed|preproc|copy"
)
"""These mark a processed copy of a scan."""

MASK = (
    r"segmentations?|segm|segs?|dseg|gtv?|ground ?truth|truth|masks?|labels?|labelmap|reference|"
    r"annotations?|manually ?corrected"
)
TUMOUR = r"tumou?r|lesions?|roi|voi"
TISSUE = (
    r"(?:non ?)?(?:contrast )?enhancing(?: tumou?r| core)?|(?:peritumou?ral )?o?edema|oedem|necrosis|"
    r"necrotic(?: core)?|(?:tumou?r ?)?core|whole ?tumou?r|(?:resection )?cavity|cyst"
)
SHORT_TISSUE = r"et|(?<!idh )wt|tc|ed|ncr(?: net)?|netc|net|snfh|rc|whole"
"""These count only beside a word for a mask."""
HEALTHY = r"brain|bet|head|skull|strip|deface|parenchyma|tissue|ventricles?|wm|gm|csf"
BY_HAND = r"manual|manually|manuallycorrected"
AUTOMATIC = (
    r"pred|preds|predictions?|predicted|auto|automated|automatic|glistrboost|deepbratumia|hd glio|synthseg"
)

OTHER_KINDS = {
    "a scout": r"[a-z]*scout|locali[sz]er|survey|aahead|calibration|3 ?planes?|3 ?pl",
    "diffusion": r"diffusion|diff|dwi|dti|[ed]?adc|tracew?",
    "perfusion or function": r"perf[a-z]*|dsc|dce|p?c?asl|bold|fmri|r?cb[vf]",
    "susceptibility or angiography": r"t2 ?(?:\*|star)|t2w? (?:gre|ffe)|swip?|swan|hemo|tof|mra|mrv|angio",
    "a steady-state scan of the fluid spaces": r"fiesta|ciss|ci3d|true ?fisp|trufi|b ?ffe|bssfp",
    "a field map": r"field ?map[a-z]*|fmap|b[01] ?map[a-z]*",
    "a computed picture": r"subtraction|subtracted|minus|m?mip|projection|screen ?save|t[12] ?map[a-z]*",
}
SHORT_OTHER_KINDS = {
    "a scout": r"loc",
    "diffusion": r"fa(?! ?\d)|b ?\d{3,4}",
    "a computed picture": r"sub|phase|map",
}
"""These could be initials or numbers, so they do not count in a file's prefix."""
OTHER_WEIGHTINGS = {
    "a CT or PET scan": r"ct|pet",
    "another weighting": r"pdw?|stir|dir",
    "an atlas": r"atlas|template|mni ?152",
}
"""These count only at the end of a name that names no sequence."""
