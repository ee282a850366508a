# The languages beyond the paper's that the robust rule identifies. Names, scripts and number formats come
# from CLDR. The words are model-written: the keyword ends a study's prompts, and with its synonyms announces
# an answer. The fields are those of langspan.data.languages.Language.
aa: {keyword: null}
ab: {keyword: null}
af: {keyword: Antwoord, question_labels: [Vraag]}
ak: {keyword: Mmuae, question_labels: [Asɛmmisa]}
am: {keyword: መልስ, synonyms: [መልሱ], question_labels: [ጥያቄ]}
ar: {keyword: الإجابة, synonyms: [الجواب, الاجابة, إجابة], question_labels: [السؤال, سؤال]}
as: {keyword: উত্তৰ, question_labels: [প্ৰশ্ন]}
ay: {keyword: null}
az: {keyword: Cavab, question_labels: [Sual]}
ba: {keyword: Яуап, question_labels: [Һорау]}
be: {keyword: Адказ, question_labels: [Пытанне]}
bg: {keyword: Отговор, synonyms: [Отговорът], question_labels: [Въпрос]}
bho: {keyword: जवाब, synonyms: [उत्तर], question_labels: [सवाल]}
bi: {keyword: Ansa, question_labels: [Kwestin]}
bo: {keyword: ལན}
br: {keyword: Respont, question_labels: [Goulenn]}
bs: {keyword: Odgovor, question_labels: [Pitanje]}
ca: {keyword: Resposta, question_labels: [Pregunta]}
ceb: {keyword: Tubag, question_labels: [Pangutana]}
chr: {keyword: null}
ckb: {keyword: وەڵام, question_labels: [پرسیار]}
co: {keyword: Risposta, question_labels: [Dumanda]}
crs: {keyword: Larepons, question_labels: [Kestyon]}
cs: {keyword: Odpověď, question_labels: [Otázka]}
cy: {keyword: Ateb, question_labels: [Cwestiwn]}
da: {keyword: Svar, synonyms: [Svaret], question_labels: [Spørgsmål]}
dv: {keyword: ޖަވާބު, question_labels: [ސުވާލު]}
dz: {keyword: ལན}
ee: {keyword: Ŋuɖoɖo, question_labels: [Biabia]}
el: {keyword: Απάντηση, question_labels: [Ερώτηση]}
eo: {keyword: Respondo, question_labels: [Demando]}
et: {keyword: Vastus, question_labels: [Küsimus]}
eu: {keyword: Erantzuna, question_labels: [Galdera]}
fa: {keyword: پاسخ, synonyms: [جواب], question_labels: [سوال, پرسش]}
fi: {keyword: Vastaus, question_labels: [Kysymys]}
fil: {keyword: Sagot, question_labels: [Tanong]}
fj: {keyword: null}
fo: {keyword: Svar, synonyms: [Svarið], question_labels: [Spurningur]}
fy: {keyword: Antwurd, question_labels: [Fraach]}
ga: {keyword: Freagra, question_labels: [Ceist]}
gd: {keyword: Freagairt, question_labels: [Ceist]}
gl: {keyword: Resposta, question_labels: [Pregunta]}
gn: {keyword: Mbohovái, question_labels: [Porandu]}
gu: {keyword: જવાબ, synonyms: [ઉત્તર], question_labels: [પ્રશ્ન]}
gv: {keyword: Freggyrt}
ha: {keyword: Amsa, synonyms: [Amsar], question_labels: [Tambaya]}
haw: {keyword: Pane, question_labels: [Nīnau]}
he: {keyword: תשובה, synonyms: [התשובה], question_labels: [שאלה]}
hi: {keyword: उत्तर, synonyms: [जवाब], question_labels: [प्रश्न]}
hr: {keyword: Odgovor, question_labels: [Pitanje]}
ht: {keyword: Repons, question_labels: [Kesyon]}
hu: {keyword: Válasz, question_labels: [Kérdés]}
hy: {keyword: Պատասխան, synonyms: [Պատասխանը], question_labels: [Հարց]}
ia: {keyword: Responsa, question_labels: [Question]}
id: {keyword: Jawaban, synonyms: [Jawabannya], question_labels: [Pertanyaan, Soal]}
ig: {keyword: Azịza, synonyms: [Azịza ya], question_labels: [Ajụjụ]}
is: {keyword: Svar, synonyms: [Svarið], question_labels: [Spurning]}
it: {keyword: Risposta, question_labels: [Domanda]}
iu: {keyword: null}
jv: {keyword: Wangsulan, synonyms: [Jawaban], question_labels: [Pitakon]}
ka: {keyword: პასუხი, synonyms: [პასუხია], question_labels: [კითხვა]}
kha: {keyword: null}
kk: {keyword: Жауап, synonyms: [Жауабы, Jauap], question_labels: [Сұрақ]}
kl: {keyword: Akissut, question_labels: [Apeqqut]}
km: {keyword: ចម្លើយ, question_labels: [សំណួរ]}
kn: {keyword: ಉತ್ತರ, question_labels: [ಪ್ರಶ್ನೆ]}
ko: {keyword: 정답, synonyms: [답, 답변], question_labels: [질문, 문제]}
ks: {keyword: جواب, question_labels: [سوال]}
ku: {keyword: Bersiv, question_labels: [Pirs]}
ky: {keyword: Жооп, synonyms: [Жообу], question_labels: [Суроо]}
la: {keyword: Responsum, question_labels: [Quaestio]}
lb: {keyword: Äntwert, question_labels: [Fro]}
lg: {keyword: Ekyokuddamu, question_labels: [Ekibuuzo]}
ln: {keyword: Eyano, question_labels: [Motuna]}
lo: {keyword: ຄຳຕອບ, question_labels: [ຄຳຖາມ]}
lt: {keyword: Atsakymas, question_labels: [Klausimas]}
lv: {keyword: Atbilde, question_labels: [Jautājums]}
mfe: {keyword: Repons, question_labels: [Kestion]}
mg: {keyword: Valiny, question_labels: [Fanontaniana]}
mi: {keyword: Whakautu, question_labels: [Pātai]}
mk: {keyword: Одговор, synonyms: [Одговорот], question_labels: [Прашање]}
ml: {keyword: ഉത്തരം, question_labels: [ചോദ്യം]}
mn: {keyword: Хариулт, synonyms: [Хариу], question_labels: [Асуулт]}
mr: {keyword: उत्तर, question_labels: [प्रश्न]}
ms: {keyword: Jawapan, synonyms: [Jawapannya], question_labels: [Soalan]}
mt: {keyword: Tweġiba, question_labels: [Mistoqsija]}
my: {keyword: အဖြေ, question_labels: [မေးခွန်း]}
ne: {keyword: उत्तर, synonyms: [जवाफ], question_labels: [प्रश्न]}
nl: {keyword: Antwoord, question_labels: [Vraag]}
nn: {keyword: Svar, synonyms: [Svaret], question_labels: [Spørsmål]}
"no": {keyword: Svar, synonyms: [Svaret], question_labels: [Spørsmål]}
nso: {keyword: Karabo, question_labels: [Potšišo]}
ny: {keyword: Yankho, question_labels: [Funso]}
oc: {keyword: Responsa, question_labels: [Question]}
om: {keyword: Deebii, synonyms: [Deebiin], question_labels: [Gaaffii]}
or: {keyword: ଉତ୍ତର, question_labels: [ପ୍ରଶ୍ନ]}
pa: {keyword: ਜਵਾਬ, synonyms: [ਉੱਤਰ], question_labels: [ਸਵਾਲ]}
pl: {keyword: Odpowiedź, question_labels: [Pytanie]}
ps: {keyword: ځواب, question_labels: [پوښتنه]}
pt: {keyword: Resposta, question_labels: [Pergunta, Questão]}
qu: {keyword: Kutichiy, question_labels: [Tapuy]}
rm: {keyword: Resposta, question_labels: [Dumonda]}
rn: {keyword: Inyishu, question_labels: [Ikibazo]}
ro: {keyword: Răspuns, synonyms: [Răspunsul], question_labels: [Întrebare]}
rw: {keyword: Igisubizo, question_labels: [Ikibazo]}
sa: {keyword: उत्तरम्, question_labels: [प्रश्नः]}
sat: {keyword: null}
sd: {keyword: جواب, question_labels: [سوال]}
sg: {keyword: null}
si: {keyword: පිළිතුර, question_labels: [ප්‍රශ්නය]}
sk: {keyword: Odpoveď, question_labels: [Otázka]}
sl: {keyword: Odgovor, question_labels: [Vprašanje]}
sm: {keyword: Tali, question_labels: [Fesili]}
sn: {keyword: Mhinduro, question_labels: [Mubvunzo]}
so: {keyword: Jawaab, synonyms: [Jawaabtu, Jawaabta], question_labels: [Su'aal]}
sq: {keyword: Përgjigje, synonyms: [Përgjigjja, Përgjigja], question_labels: [Pyetje]}
sr: {keyword: Одговор, synonyms: [Odgovor], question_labels: [Питање, Pitanje]}
ss: {keyword: Imphendvulo, question_labels: [Umbuto]}
st: {keyword: Karabo, question_labels: [Potso]}
su: {keyword: Jawaban, synonyms: [Waleran], question_labels: [Patarosan]}
sv: {keyword: Svar, synonyms: [Svaret], question_labels: [Fråga]}
syr: {keyword: null}
ta: {keyword: பதில், synonyms: [விடை], question_labels: [கேள்வி]}
tg: {keyword: Ҷавоб, question_labels: [Савол]}
ti: {keyword: መልሲ, question_labels: [ሕቶ]}
tk: {keyword: Jogap, question_labels: [Sorag]}
tn: {keyword: Karabo, question_labels: [Potso]}
to: {keyword: Tali, question_labels: [Fehuʻi]}
tr: {keyword: Cevap, synonyms: [Yanıt], question_labels: [Soru]}
ts: {keyword: Nhlamulo, question_labels: [Xivutiso]}
tt: {keyword: Җавап, question_labels: [Сорау]}
ug: {keyword: جاۋاب, question_labels: [سوئال]}
uk: {keyword: Відповідь, question_labels: [Питання, Запитання]}
ur: {keyword: جواب, question_labels: [سوال]}
uz: {keyword: Javob, synonyms: [Жавоб], question_labels: [Savol]}
vai: {keyword: null}
ve: {keyword: Phindulo, question_labels: [Mbudziso]}
vi: {keyword: Đáp án, synonyms: [Câu trả lời, Trả lời, Đáp số], question_labels: [Câu hỏi]}
war: {keyword: Baton, question_labels: [Pakiana]}
wo: {keyword: Tontu, question_labels: [Laaj]}
xh: {keyword: Impendulo, question_labels: [Umbuzo]}
yi: {keyword: ענטפער, question_labels: [פֿראַגע]}
yo: {keyword: Ìdáhùn, synonyms: [Idahun], question_labels: [Ìbéèrè, Ibeere]}
za: {keyword: null}
zgh: {keyword: null}
zu: {keyword: Impendulo, question_labels: [Umbuzo]}
