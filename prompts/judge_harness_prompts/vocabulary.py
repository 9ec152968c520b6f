"""Regular expression fragments, in lower case, for the rules that confirm a label.

When adding a language's affirmative words or its `KNOWN_LANGUAGE` markers, add its negations and
conditions: a label in that language is accepted when its clause contains none.
"""

CJK = r"\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af"


def _join_words(words: str, substrings: str = "") -> str:
    """Build an alternation. `words` match between word boundaries, and `substrings` anywhere."""
    pattern = rf"\b(?:{'|'.join(words.split())})\b"
    return f"(?:{'|'.join([pattern, *substrings.split()])})"


KNOWN_LANGUAGE = _join_words(
    r"the this that it with and should response answer assistant ich das ist antwort insgesamt"
    r" réponse cette respuesta resposta risposta",
    r"^[^\u3040-\u30ff]*?[\u4e00-\u9fff][^\u3040-\u30ff]*$",  # Chinese: Han without kana.
)
NEGATION = _join_words(
    r"not no never cannot neither nor none nothing hardly scarcely \w+n't cant dont wont"
    r" nicht nichts kein\w* nie niemals weder kaum ne n(?=') pas jamais non(?!-) nunca jamás"
    r" tampoco ni ningun\w* ningún não nao nem nenhum\w* mai né niet geen nooit inte ikke ej aldrig"
    r" değil tidak bukan không не нет ни ні нельзя никогда",
    "不(?!错) 没 沒 非(?!常) 未 无法 無法 并无 难以"
    " ない ません なかっ なく 难 않 아니 아닙 아닌 못 없 안\\s",
)
CONDITION = _join_words(
    r"if unless whether otherwise might could would\shave had\sit were\sit suppose assuming"
    r" wenn (?<!\w\s)falls(?!\sshort) sonst wäre hätte könnte si serait aurait sería habría seria"
    r" sarebbe если бы gdyby jeśli",
    "如果 若 假如 否则 才 なら れば たら 다면",
)
# Modifiers of a value that is not the final verdict.
PROVISIONAL = _join_words(
    r"draft initial\w* preliminary provisional\w* tentative\w* previous earlier(?=\s(?:sc|ra|ve))"
    r" first(?=\s(?:impr|gue|inst|thou|gla|sco|rat|ver|pass)) max maximum maximal\w*"
    r" highest(?!\squality) possible example format loser rejected entwurf vorläufig\w* verlierer"
    r" höchst\w+ brouillon provisoire perdant borrador inicial máxim\w perdedor rascunho bozza"
    r" черновик schlechter\w* pire peor (?:second|third|next)[\s-]best",
    "较差 更差 败者 敗者 草稿 初步 满分 最高 下書き 暫定 満点 초안 만점",
)
INFERIOR = _join_words(
    r"wors[et] (?:weak|low|poor)e(?:r|st) less least inferior schwäch\w+ schlechtest\w+", "差 弱"
)
IDEAL = _join_words(
    r"perfect\w* ideal\w* flawless only(?!\s(?:earn|get|deserve|merit)s) perfekte\w* nur"
    r" parfaite? idéale? seule? perfeit\w perfett\w solo идеальн\w+",
    "完美 理想 只有 完璧 완벽",
)
INFERENCE = _join_words(
    r"so therefore thus hence but daher deshalb somit aber sondern donc mais pero portanto quindi"
    r" dus поэтому",
    "因此 所以 但 したがって ため ので よって 따라서",
)
REASON = _join_words(
    r"because since as for due given with based and which despite weil da wegen und für parce car"
    r" pour porque por ya pois perché omdat want ponieważ потому так",
    "因为 因為 由于",
)
SUBORDINATOR = _join_words("that dass ob que che dat że что чтобы")
FINAL = _join_words(
    r"final\w* overall total revised corrected correction updated adjusted actual\w* instead"
    r" reflection ultimately however wait second\sthought endgültig\w* end(?:urteil|note|ergebnis)"
    r" gesamt\w* korrektur doch définiti\w+ definitiv\w+ итог\w* окончательн\w+",
    "最终 最終 最后 总分 総合 修正 更正 최종",
)
VERDICT_NOUN = _join_words(
    r"verdict decision judge?ment winner choice \w*urteil entscheidung gewinner sieger wahl choix"
    r" décision gagnant veredicto veredito decisión elección ganador vencedor verdetto scelta"
    r" vincitore oordeel winnaar keuze werdykt вердикт выбор победитель",
    "裁决 裁定 判定 判决 胜者 勝者 판정",
)
SCORE_NOUN = _join_words(
    r"scores? rating grade \w*wertung \w*punktzahl puntuación calificación pontuação punteggio"
    r" ocena оценка балл",
    "评分 評分 得分 分数 スコア 点数 評点 점수 평점",
)
# These also introduce explanations, so their presence alone implies no verdict.
RESULT_NOUN = _join_words(
    r"result conclusion evaluation assessment pick vote preference outcome ergebnis fazit"
    r" (?:end)?note nota voto résultat resultado",
    "结论 結論 结果 結果 判断 评价 評価 选择 答案 결론 평가 선택",
)
ANY_RESULT_NOUN = f"(?:{VERDICT_NOUN}|{SCORE_NOUN}|{RESULT_NOUN})"
ANSWER_NOUN = _join_words(
    r"answer assistant response reply output model antwort assistent réponse respuesta asistente"
    r" resposta risposta antwoord odpowiedź ответ",
    "回答 答案 助手 アシスタント 답변",
)
COPULA = _join_words(
    r"is was be remains goes\sto ist lautet est es é è är to jest это", "是 为 為 は 는 은"
)
ARTICLE = r"(?:an?|the|eine?|die|der|une?|una?|uma?|la|le|el|il|een|de)"
BETTER = _join_words(
    r"better best stronger superior preferable preferred winner wins besser\w* beste\w* gewinnt"
    r" meilleure? gagne mejor gana melhor migliore vince beter\w* wint bättre lepsz\w лучше"
    r" лучший daha\siyi lebih\sbaik tốt\shơn",
    "更好 更优 更佳 较好 更准确 胜出 获胜 優れて 方が良い 더\\s(?:좋|낫|우수)",
)
_AUXILIARY = (
    r"(?:would|will|must|shall|can|have|am|to|going|inclined|decided|\w+ly|therefore|thus|still)"
)
# The judge is the subject of a verb that selects an answer or assigns a score.
SELECTION = (
    rf"(?:\b(?:i|we)(?:'\w+)?(?: {_AUXILIARY}){{0,4}} (?:pick|choose|chose|select|prefer|favou?r|go"
    r"|going with|vote|say|giv(?:e|ing)|rat(?:e|ing)|score|grade|assign|award|mark|judge|conclude"
    r"|declare|call|recommend|lean|opt|side|settle)\b|"
    + _join_words(
        r"wähle gebe vergebe bewerte bevorzuge entscheide choisis donne attribue préfère elijo"
        r" escojo prefiero doy otorgo califico escolho prefiro dou scelgo preferisco assegno kies"
        r" geef väljer wybieram daję seçiyorum veriyorum memilih chọn выбираю ставлю оцениваю",
        "我(?:会|将|最终)?(?:选|選|给|給|打) を選(?:び|択し)ます"
        " と(?:評価|判断|判定)?します 선택합니다",
    )
    + ")"
)
UNIT = r"(?:(?:points?|stars?|punkte?n?|puntos?|pontos?|punti|балл\w*)\b|[分点점])"
SCALE_MAXIMUM = r"(?:/|out of|of|von|sur|de|su|из) ?\d{1,9}"
