# The built-in fields. Copy this file to change them: docs/review.md says what each key means.
fields:
  parties: {rule: parties, type: parties}
  agreement_date: {rule: agreement_date, type: date}
  effective_date: {rule: effective_date, type: date}

  term:
    clause: How long the agreement lasts, or the date on which it expires.
    rule: term
    examples: &term
      - The term of this Agreement shall commence on the Effective Date and shall continue for a period of three (3) years, unless earlier terminated.
      - The initial term of this Agreement begins on the Effective Date and ends on December 31 (the "Initial Term").
      - This Agreement shall become effective on the date hereof and shall remain in full force and effect for five years thereafter (the "Term").
      - Unless sooner terminated in accordance with its terms, this Agreement will expire on the second anniversary of the Effective Date.
      - This Agreement shall continue in effect until terminated as provided herein.
      - The term of this Agreement shall be twelve (12) months from the commencement date.
      - The Contract Period shall mean the period of time commencing on January 1 and ending on December 31.
      - This Agreement shall be valid for an indefinite period.
    counterexamples: &not_term
      - The obligations of this Section shall survive the termination or expiration of this Agreement for a period of three years.
      - During the term of this Agreement, the Supplier shall provide the Services.

  expiry_date:
    clause: The date on which the agreement expires, or how long it lasts.
    rule: expiry_date
    type: date
    examples: *term
    counterexamples: *not_term

  renewal_term:
    clause: The agreement renews or can be extended after its first term.
    rule: renewal_term
    type: duration
    examples: &renewal_term
      - This Agreement shall automatically renew for successive one (1) year terms unless either party gives written notice of non-renewal at least sixty (60) days prior to the end of the then-current term.
      - Thereafter, the term will be automatically extended for additional periods of twelve (12) months each (each a "Renewal Term").
      - Upon expiration of the Initial Term, this Agreement shall be renewed automatically for consecutive two-year periods.
      - The Licensee shall have the option to renew this Agreement for an additional term of five (5) years by giving notice before the expiration of the initial term.
      - This Agreement shall continue from year to year thereafter, unless terminated by either party.
      - The Customer may extend the term of this Agreement for one additional year.
      - This Agreement is renewable for further successive annual periods on the same terms.
    counterexamples: &not_renewal_term
      - The Supplier shall provide certificates of insurance upon each renewal of the policies.
      - The Licensor shall pay all fees to maintain and renew the registration of the trademarks.
      - During the Initial Term and any Renewal Term, the Customer shall pay the fees.

  auto_renews:
    clause: Whether the agreement renews automatically after its first term.
    rule: auto_renews
    type: text
    examples: *renewal_term
    counterexamples: *not_renewal_term

  renewal_notice:
    clause: The notice that a party must give before the agreement renews.
    rule: renewal_notice
    type: duration
    examples: *renewal_term
    counterexamples: *not_renewal_term

  termination_for_convenience:
    clause: A party may terminate the agreement without cause, by giving notice.
    rule: termination_for_convenience
    examples: &termination_for_convenience
      - Either party may terminate this Agreement at any time, with or without cause, upon thirty (30) days prior written notice to the other party.
      - The Customer may terminate this Agreement for convenience by giving ninety (90) days written notice.
      - This Agreement may be terminated by either party for any reason or no reason on sixty (60) days' advance written notice.
      - The Company shall have the right to terminate this Agreement without cause at any time, in its sole discretion, upon six (6) months prior written notice.
      - This Agreement may be terminated at any time, without payment of any penalty, by either party giving not less than 60 days' notice in writing to the other.
      - Either party may cancel this Agreement upon thirty days written notice.
    counterexamples: &not_termination_for_convenience
      - Either party may terminate this Agreement upon written notice if the other party commits a material breach and fails to cure such breach within thirty (30) days after written notice.
      - A party may terminate this Agreement immediately by written notice in the event that the other party becomes insolvent or files for bankruptcy.
      - Upon termination of this Agreement for any reason, each party shall return the other party's Confidential Information.
      - This Agreement shall automatically renew unless either party gives written notice thirty (30) days prior to the end of the term.
      - If the force majeure event continues for more than ninety (90) days, either party may terminate this Agreement.
      - The Company may terminate this Agreement for cause upon the occurrence of any event of default.
      - This Agreement may be terminated at any time by mutual written agreement of the parties.

  termination_notice:
    clause: The notice by which a party may terminate the agreement without cause.
    rule: termination_notice
    type: duration
    examples: *termination_for_convenience
    counterexamples: *not_termination_for_convenience

  governing_law:
    clause: The law that governs the agreement.
    rule: governing_law
    type: text
    examples:
      - This Agreement shall be governed by and construed in accordance with the laws of the State of New York, without regard to its conflict of laws principles.
      - The validity, interpretation and performance of this Agreement will be governed by the laws of England and Wales.
      - This Agreement shall be interpreted and enforced under the internal laws of the Commonwealth of Massachusetts, without giving effect to any choice of law rules.
      - The laws of the Province of Ontario govern this contract.
      - This Agreement is made in, and shall be construed according to the substantive law of, the State of California.
      - The contract is subject to and governed by the laws of the People's Republic of China.
    counterexamples:
      - The Company is a corporation duly organized, validly existing and in good standing under the laws of the State of Delaware.
      - Each party shall comply with all applicable laws and regulations.

  payment_terms:
    clause: The number of days within which an invoice must be paid.
    rule: payment_terms
    type: duration
    examples:
      - The Customer shall pay each invoice within thirty (30) days after the date of the invoice.
      - All undisputed amounts are due and payable within forty-five (45) days of receipt of an invoice.
      - Payment terms are net 30 days from the date of invoice or shipment.
      - Invoices are payable within 60 days.
      - Payment of the fees shall be made within fifteen (15) days after the end of each month.
    counterexamples:
      - Any amount that is not paid when due shall bear interest at one percent per month.
      - The Supplier may terminate this Agreement if the Customer fails to pay within ten (10) days after written notice.
      - The Buyer shall give notice of any defect within thirty (30) days after receipt of the Products.

  anti_assignment:
    clause: A party needs consent, or must give notice, to assign or transfer the agreement.
    rule: anti_assignment
    examples:
      - Neither party may assign or transfer this Agreement, or any of its rights or obligations hereunder, without the prior written consent of the other party.
      - This Agreement may not be assigned by either party without the other party's written consent, which shall not be unreasonably withheld.
      - The Distributor shall not assign, delegate, subcontract or otherwise transfer its rights or duties under this Agreement, in whole or in part, without the Company's prior written approval.
      - Any attempted or purported assignment in violation of this Section shall be null and void.
      - This Agreement is personal to the Consultant, and is not assignable or transferable.
      - No assignment of this Agreement, by operation of law or otherwise, shall be made without consent.
    counterexamples:
      - The Consultant hereby assigns to the Company all right, title and interest in the inventions.
      - Neither party shall disclose the terms of this Agreement or issue a press release without the prior written consent of the other party.
      - This Agreement shall be binding upon and inure to the benefit of the parties and their successors and assigns.

  change_of_control:
    clause: A merger, a sale or a change of control lets a party terminate, or needs its consent or notice.
    rule: change_of_control
    examples:
      - Either party may terminate this Agreement upon written notice in the event of a Change of Control of the other party.
      - If the Distributor undergoes a change of control, it shall promptly notify the Company, and the Company shall have the right to terminate this Agreement.
      - Any merger, consolidation or change in control of the Licensee shall be deemed an assignment that requires the Licensor's consent.
      - The Supplier may terminate this Agreement if a competitor acquires more than fifty percent (50%) of the voting stock or ownership of the Customer.
      - The Company may terminate immediately if there is any material change in the ownership, management or control of the Reseller.
      - A sale or transfer of a controlling interest in the Franchisee requires prior written approval.
    counterexamples:
      - An Affiliate means any entity that controls, is controlled by or is under common control with a party, where control means ownership of more than fifty percent (50%) of the voting stock.
      - Neither party is liable for a delay caused by events beyond its reasonable control.
      - Either party may terminate this Agreement upon written notice in the event of a material breach by the other party.
      - Either party may assign this Agreement without consent to a successor in a merger or a sale of all or substantially all of its assets.

  exclusivity:
    clause: A party must deal only with the other, or grants it exclusive rights.
    rule: exclusivity
    examples:
      - The Company hereby appoints the Distributor as its exclusive distributor of the Products in the Territory.
      - The Licensor hereby grants to the Licensee an exclusive right and license to make, use, market and sell the Products in the Field.
      - During the Term, the Buyer shall purchase all of its requirements of the Products exclusively from the Seller.
      - The Vendor shall be the sole and exclusive provider of the Services during the Term.
      - During the Term, the Supplier will not grant to any third party the right to sell or distribute the Products, or appoint any other distributor, in the Territory.
      - The Sponsor shall have the exclusive right to advertise and promote its products, and shall be the exclusive sponsor in its category.
      - The Manufacturer agrees to supply the Products on an exclusive basis, and shall not sell them to any other person.
    counterexamples:
      - The Licensor hereby grants to the Licensee a non-exclusive, non-transferable right and license to use the Products.
      - The Company hereby appoints the Reseller as a non-exclusive distributor in the Territory.
      - The parties submit to the exclusive jurisdiction of the courts.
      - This is the Buyer's sole and exclusive remedy.
      - The trademarks shall remain the sole and exclusive property of the Company.
      - All prices of the Products are exclusive of taxes.

  non_compete:
    clause: A party may not compete with the other, or deal in competing products.
    rule: non_compete
    examples:
      - During the term of this Agreement and for two (2) years thereafter, the Consultant shall not, directly or indirectly, engage in any business that competes with the Company.
      - The Distributor agrees not to sell, market, promote or distribute any products that are competitive with the Products in the Territory.
      - During the Term, neither the Licensee nor its Affiliates will develop, manufacture or commercialize any Competing Product.
      - The Franchisee shall not own, manage, operate, be employed by or have any interest in any Competitive Business within ten miles.
      - During the Term, the Company will not enter into any agreement with, or provide services to, any competitor of the Customer.
      - The Athlete shall not endorse or advertise any similar or competing products of any third party.
    counterexamples:
      - Nothing in this Agreement prevents either party from developing or selling competing products.
      - Any dispute shall be brought in a court of competent jurisdiction.
      - During the Term and for one year thereafter, neither party shall directly or indirectly solicit or hire any employee of the other party.
      - The Supplier's prices shall be competitive.

  non_solicitation:
    clause: A party may not solicit or hire the other's employees.
    rule: non_solicitation
    examples:
      - During the term of this Agreement and for one (1) year thereafter, neither party shall, directly or indirectly, solicit for employment or hire any employee of the other party.
      - The Consultant will not recruit, induce or encourage any employee or contractor of the Company to leave or terminate his or her employment.
      - The Customer agrees not to employ, or offer employment to, any person who is or was employed by the Supplier.
      - Neither party will solicit or entice away the other party's personnel for twelve (12) months after termination.
    counterexamples:
      - Neither party is an employee or agent of the other party, and nothing here creates an employment relationship.
      - The Distributor shall use its best efforts to solicit orders for the Products.
      - During the term of this Agreement and for one year thereafter, each party shall keep records.

  cap_on_liability:
    clause: A limit on the amount or the kinds of damages for which a party is liable.
    rule: cap_on_liability
    examples: &cap_on_liability
      - In no event shall either party's total aggregate liability arising out of this Agreement exceed the amounts paid in the twelve (12) months preceding the claim.
      - Neither party will be liable to the other for any indirect, incidental, special, punitive, exemplary or consequential damages, including lost profits, even if advised of the possibility of such damages.
      - The Supplier's entire liability for any claim, whether in contract, tort or otherwise, shall be limited to the purchase price of the Products.
      - Under no circumstances shall the Company be liable for loss of profits, revenue, business or data, or any consequential loss.
      - The maximum cumulative liability of the Provider under this Agreement shall not exceed the total fees paid.
      - Repair, replacement or a refund shall be the Buyer's sole and exclusive remedy, and the Seller's sole liability.
    counterexamples: &not_cap_on_liability
      - The Supplier shall maintain general liability insurance with limits of not less than $1,000,000 in the aggregate.
      - The Distributor shall indemnify and hold harmless the Company from any claims, losses, damages and liabilities arising out of its breach.
      - Neither party shall be liable for any failure or delay in performance caused by force majeure.
      - The Company is a limited liability company.

  liability_cap_amount:
    clause: The amount that a party's liability shall not exceed.
    rule: liability_cap_amount
    type: amount
    examples: *cap_on_liability
    counterexamples: *not_cap_on_liability

  indemnification:
    clause: A party must defend the other, or make good its losses, when a claim is brought.
    rule: indemnification
    examples:
      - The Supplier shall indemnify, defend and hold harmless the Customer and its officers, directors and employees from and against any and all claims, losses, damages, liabilities, costs and expenses, including reasonable attorneys' fees.
      - Each party agrees to indemnify and hold the other harmless against any third party claim arising out of its negligence or breach.
      - The Licensor will defend at its own expense any action alleging that the Software infringes a patent or copyright, and will pay all damages awarded.
      - The Contractor shall keep the Client indemnified against all losses that it suffers.
    counterexamples:
      - The indemnified party shall give the indemnifying party prompt notice of the claim.
      - In no event shall either party be liable for any indirect or consequential damages or losses.

  insurance:
    clause: A party must carry insurance.
    rule: insurance
    examples:
      - The Supplier shall, at its own expense, obtain and maintain commercial general liability insurance with limits of not less than $1,000,000 per occurrence and $2,000,000 in the aggregate.
      - Each party will carry adequate insurance coverage, including product liability insurance, throughout the term of this Agreement.
      - The policies shall name the Company as an additional insured.
      - Upon request, the Contractor shall furnish certificates of insurance evidencing such coverage.
      - The Tenant must procure and keep in force insurance policies with a reputable insurer.
      - The Provider shall maintain workers' compensation and professional liability insurance in amounts customary in the industry.
    counterexamples:
      - Prices do not include freight, shipping, insurance, duties or taxes.
      - The Consultant is not entitled to health insurance, unemployment insurance or other employee benefits.
      - The policy is issued by a life insurance company.

  audit_rights:
    clause: A party may audit or inspect the other's books, records or premises.
    rule: audit_rights
    examples:
      - The Licensor shall have the right, upon reasonable prior notice and during normal business hours, to audit the Licensee's books and records.
      - The Distributor shall permit the Company or its authorized representatives to inspect, examine and copy such records at reasonable times.
      - Not more than once per calendar year, an independent certified public accountant may audit the records to verify the accuracy of the reports and payments.
      - The Customer may visit and inspect the Manufacturer's facilities on reasonable notice to verify compliance with this Agreement.
      - If the audit reveals an underpayment of more than five percent (5%), the audited party shall bear the cost of the audit.
      - All books and records shall be made available and open for inspection and audit, and the Agent shall give access to them during regular business hours.
    counterexamples:
      - The Buyer shall inspect the Products upon delivery, and give notice of any defect.
      - The audited financial statements were prepared by independent public accountants in accordance with generally accepted accounting principles.
      - Support is available by telephone during normal business hours.

  confidentiality:
    clause: A party must keep the other's information secret.
    rule: confidentiality
    examples:
      - Each party shall hold the other party's Confidential Information in strict confidence, and shall not disclose it to any third party.
      - The Receiving Party will not use or disclose any Confidential Information except to perform this Agreement.
      - The Consultant agrees to keep confidential all trade secrets and proprietary information of the Company.
      - The Recipient shall protect the information with at least the same degree of care that it uses for its own confidential information.
    counterexamples:
      - Confidential treatment has been requested for portions of this exhibit, which have been omitted and filed separately with the Securities and Exchange Commission.
      - Certain confidential information has been excluded from this document because it is not material and would be competitively harmful if publicly disclosed.

  license_grant:
    clause: One party grants the other a licence.
    rule: license_grant
    examples:
      - Subject to the terms and conditions of this Agreement, the Licensor hereby grants to the Licensee a non-exclusive, non-transferable, worldwide license to use the Software.
      - The Company grants the Distributor a limited, royalty-free right and license to use, reproduce and display the Trademarks during the Term.
      - The University hereby grants an exclusive, royalty-bearing license under the Patents, with the right to sublicense, to make, use and sell the Products.
      - The Athlete grants to the Sponsor the right to use his name and likeness to advertise the Products.
    counterexamples:
      - No other rights or licenses are granted by implication or otherwise.
      - The Contractor shall obtain all licenses and permits that the law requires.
      - Upon termination of this Agreement, all licenses granted hereunder shall terminate.

  ip_ownership:
    clause: Intellectual property that one party creates becomes the other's.
    rule: ip_ownership
    examples:
      - The Consultant hereby assigns to the Company all right, title and interest in and to the Work Product, including all intellectual property rights therein.
      - All deliverables shall be deemed works made for hire, and shall be the sole and exclusive property of the Customer.
      - The Developer agrees to assign, and hereby irrevocably assigns, all inventions and improvements conceived or developed in performing the Services.
      - The Supplier shall execute all documents necessary to vest and perfect the Buyer's ownership of such inventions.
    counterexamples:
      - Each party retains all right, title and interest in its own pre-existing intellectual property.
      - Neither party may assign its rights under this Agreement without consent.

  minimum_commitment:
    clause: A party must buy, sell or pay at least a stated amount.
    rule: minimum_commitment
    examples:
      - The Distributor shall purchase a minimum of 10,000 units of the Products in each contract year.
      - The Buyer agrees to order at least the minimum annual quantities set forth in the schedule.
      - If the Reseller fails to meet the minimum purchase requirement or sales quota for any calendar quarter, it shall pay the shortfall.
      - The Licensee guarantees to pay a minimum royalty of not less than $50,000 per year.
      - The Publisher will deliver a guaranteed minimum number of impressions each month.
    counterexamples:
      - The Supplier shall maintain insurance with minimum limits of not less than $1,000,000 per year.
      - Either party shall give a minimum of thirty days notice.

  warranty_duration:
    clause: How long a warranty against defects lasts.
    rule: warranty_duration
    type: duration
    examples:
      - The Seller warrants that the Products will be free from defects in materials and workmanship for a period of twelve (12) months from the date of delivery.
      - For ninety (90) days after acceptance (the "Warranty Period"), the Software will perform in conformity with its specifications.
      - The warranty period is two (2) years from the date of shipment or installation.
      - The Buyer must give notice of any defective or non-conforming Products within thirty (30) days after receipt.
    counterexamples:
      - Each party represents and warrants that it has the authority to enter into this Agreement.
      - The Seller disclaims all other warranties, express or implied.
      - The Buyer shall pay each invoice within thirty (30) days from the date of delivery.
