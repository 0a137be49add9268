"""Sentences that judge leaks and damage, written and labelled by a language model. The tagger never trains on them.

Names are in square brackets. Everything else must survive.
"""

import re

_MARKED = re.compile(r"\[([^\]]+)\]")

WITH_NAMES = {
    "signatures": [
        "the tracking page is blank again\nthanks\n- [grace]",
        "could you resend the receipt? cheers, [tom]",
        "Nothing has turned up yet.\n\nbest,\n[olivia]",
        "we were billed for nine seats but only have seven - [hope]",
        "any chance of a later slot?\n-[mark]",
        "that sorted it, thx [priya]",
        "Please leave it with the neighbour.\nregards\n[daniel okoye]",
        "the lid was cracked when i opened the box\n~ [bill]",
        "I'd like the blue one after all.\nMany thanks,\n[april]",
        "no rush on this one. ta, [siobhan]",
    ],
    "lower case": [
        "hey its [marcus], my code stopped working",
        "hi im [lena fischer] and the voucher got rejected",
        "can u tell [jorge] the van is outside",
        "my daughter [chloe] used my card by accident",
        "[rahul] said you could waive the fee",
        "the reservation should be under [nguyen]",
        "i chatted with [beth] on monday about this",
        "this is [ahmed hassan], account 55120",
        "pls add [tanya] to the invite",
        "name: [kofi mensah]",
    ],
    "names that are also things": [
        "I'm [April Jones] and my router is dead.",
        "Hello, this is [Austin] speaking.",
        "My name is [June], and I ordered a lamp.",
        "Please ask [Charlotte] to sign the form.",
        "Hi [Victoria], your parcel left this morning.",
        "My name is [Calvin Klein], no relation.",
        "Dr. [Martens] will see you at four.",
        "The refund went to [Herman Miller] by mistake.",
        "[Florence] told me to write to you.",
        "I have an appointment with [Dallas Whitfield].",
        "Give [Maria Lopez] coffee and a biscuit.",
        "Two tickets for [Helen Brandt], please.",
        "My wife [May] booked the table.",
        "Dear [Sydney], we have reset your PIN.",
        "Look me up as [Peter Lindqvist], 60614, Chicago.",
        "My colleague [Anna Weber] watches the queue.",
    ],
    "Cyrillic": [
        "Покупатель [Сергей Кузнецов] не получил посылку.",
        "Передайте документы [Ольге Николаевне Смирновой] до пятницы.",
        "Я вчера говорил с [Дмитрием] о доставке.",
        "Заказ оформлен на [Павла Жихарева].",
        "Здравствуйте, меня зовут [Айгерим], у меня вопрос.",
        "Договор подписал [Загребельный] [А].[В]. в Москве.",
        "[Маша] просила перенести встречу.",
        "Клієнтка [Оксана Шевченко] просить повернути кошти.",
        "Поръчката е на името на [Георги Димитров].",
        "привет, это [иван петров], где мой заказ",
        "Уважаемая [Вера Павловна], ваш билет готов.",
        "Спросите у господина [Штольца].",
    ],
    "Greek": [
        "Η [Μαρία Οικονόμου] ακύρωσε την κράτηση.",
        "Στείλτε το δέμα στον [Γιώργο Αντωνόπουλο] αύριο.",
        "Η παραγγελία του [Δημήτρη Καραγιαννάκη] καθυστερεί.",
        "Με λένε [Ζέφη] και έχω ένα πρόβλημα.",
        "Μίλησα με τον κύριο [Βλάχο] χθες.",
        "Πελάτης: [ΚΩΣΤΑΣ ΠΑΠΑΔΑΚΗΣ]",
    ],
    "Chinese": [
        "我叫[李明]，想查一下订单。",
        "我叫[陈静]想退货",
        "请联系[张建国]核对金额。",
        "[刘洋]的快递还没有送到。",
        "客户[赵丽娜]要求退款。",
        "收件人：[欧阳晓峰]，请尽快发货。",
        "[王]先生已经付款了。",
        "我昨天和[黄志强]通过电话。",
        "請把發票寄給[陳淑芬]。",
        "姓名：[高峰]",
    ],
    "Japanese and Korean": [
        "私の名前は[山田太郎]です。",
        "[佐藤]様のご注文を確認しました。",
        "担当の[鈴木一郎]さんに連絡してください。",
        "はじめまして、[高橋美咲]と申します。",
        "氏名：[中村 さくら]",
        "本日[田中]さんが来ます。",
        "제 이름은 [김민수]입니다.",
        "[박지영] 고객님, 환불이 완료되었습니다.",
        "[이서준]님의 주문을 확인했습니다.",
        "성명: [최유진]",
    ],
}

WITHOUT_NAMES = {
    "brands": [
        "The zip on my Stuart Weitzman boots broke after a week.",
        "I was charged twice for a Russell Taylor toaster.",
        "Is the Eileen Fisher cardigan back in stock?",
        "Swap the Dr. Scholl sandals for a size 9.",
        "Do you price match Ralph Lauren?",
        "The transfer from Charles Schwab has not cleared.",
        "We need a filter for the Dyson.",
        "Add a Martin guitar and two Paul Mitchell shampoos to the basket.",
        "Jonathan Adler vase, white, $140",
        "Your Harvey Norman gift card has expired.",
    ],
    "rail lines": [
        "Is the Victoria line running tonight?",
        "Take the Elizabeth line to Paddington.",
        "There are severe delays on the Jubilee and Victoria lines.",
        "The Hudson Line is closed north of Yonkers.",
        "The Frankston line train was cancelled.",
        "Ask about Morris line delays",
    ],
    "months": [
        "I asked for April but the report covers May.",
        "June is fully booked, so try August.",
        "The agent wrote June where the user said July.",
        "Can we push it to April?",
        "Pull the April numbers, please.",
        "i need the invoice for june",
        "April",
        "Show me April's invoices.",
    ],
    "cities": [
        "The user wanted Austin but the agent searched Boston.",
        "Get me on the first plane to Charlotte.",
        "How far is Florence from Siena?",
        "My connection in Dallas was too short.",
        "Is it cold in Madison this week?",
        "We open a second shop in Santa Clara next spring.",
        "Orlando to Savannah, one adult, no bags.",
        "The Sydney warehouse has none left.",
        "whats the weather like in eugene",
    ],
    "titles": [
        "When does John Wick start tonight?",
        "Two seats for Oppenheimer at eight.",
        "I want to watch Michael Clayton this evening.",
        "The movie Jerry Maguire is not in the catalogue.",
        "Is Dolores Claiborne streaming anywhere?",
        "Recommend something like Forrest Gump.",
        "Showtimes for Barbie near me",
    ],
    "ordinary words": [
        "Find today's exchange rate for the yen.",
        "Find today's top stories",
        "Mark yesterday's tickets as solved.",
        "thanks, will do",
        "cheers, mate",
        "Flowers in stock:\n- lily\n- rose",
        "log level - max",
        "i hope the bill is right this time",
        "Ah, the Middleware returns True here.",
    ],
    "ids": [
        "k7210ab k7210ac k7210ad k72110b k72111b k72112b k72113b",
        "Evicted: n12road n13road n14lane n15lane n16west",
        "rq88st1 rq88st2 rq89st3 rq90ave rq91ave rq92ave",
    ],
    "other scripts": [
        "Возврат денег занимает три дня. Проверьте статус заказа.",
        "Билет из Москвы во Владимир стоит дорого.",
        "Надежда на быстрый ответ не оправдалась.",
        "Оплата через Сбербанк не прошла. Магазин закрыт.",
        "Поезд прибывает в Киров утром.",
        "Η πτήση από την Αθήνα για τη Θεσσαλονίκη ακυρώθηκε.",
        "Παρακαλώ ελέγξτε την παραγγελία. Ευχαριστώ πολύ.",
        "退款金额将在三个工作日内到账，请耐心等待。",
        "我是会员，马上要坐高铁去张家界，周末方便吗？",
        "高峰时段的黄金价格有任何变化都会通知客户。",
        "我叫了一辆车，但是司机没有来。",
        "請確認訂單編號與付款方式，謝謝您的來電。",
        "お客様のご注文は明日発送されます。皆さんによろしく。",
        "この仕様は同様の問題を起こします。",
        "고객님, 주문하신 상품이 배송되었습니다. 선생님 감사합니다.",
    ],
}


def plain(sentence):
    return _MARKED.sub(r"\1", sentence)


def expected(sentence):
    """With `<PERSON>` for each word of a name."""
    return _MARKED.sub(lambda name: re.sub(r"\S+", "<PERSON>", name[1]), sentence)
